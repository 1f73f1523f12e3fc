"""Collects the operator calls that PyTorch's own samples make, and caches them by operator name."""

import collections
import contextlib
import hashlib
import itertools
import os
import pickle
import shutil
import sys
import warnings
from pathlib import Path

import torch
from torch.utils._python_dispatch import TorchDispatchMode

from calls import Call, UnstorableError
from isolation import Crash, map_apart

OTHER_DTYPES = (
    *(torch.float64, torch.float16, torch.bfloat16, torch.complex64),
    *(torch.int64, torch.int32, torch.int8, torch.uint8, torch.bool),
)
# Of each entry, in the subset: the samples in each other dtype.
FEW = 2
# Of each entry: the samples that also run through its aliases, and whose inner calls are kept.
LEADING = 12
INNER_CALLS_PER_OVERLOAD = 40


class Recorder(TorchDispatchMode):
    """In inference mode, this sees operators as a model file names them: not yet decomposed."""

    def __init__(self):
        super().__init__()
        self.calls = collections.defaultdict(list)
        self.progress = print
        self.inner_counts = collections.Counter()
        self.source, self.is_main, self.looks_inside, self.depth = "", True, False, 0

    def __torch_dispatch__(self, operator, types, args=(), kwargs=None):
        kwargs = kwargs or {}
        schema = operator._schema
        self.progress(f"{operator}, from {self.source}")
        self.inner_counts[operator] += self.depth > 0
        if self.depth == 0 or self.inner_counts[operator] <= INNER_CALLS_PER_OVERLOAD:
            source = self.source if self.depth == 0 else f"inside {self.source}"
            with contextlib.suppress(UnstorableError):
                call = Call.record(schema.overload_name, args, kwargs, source, self.is_main)
                self.calls[schema.name].append(call)
        composite = torch._C.DispatchKey.CompositeImplicitAutograd
        has_kernel = torch._C._dispatch_has_kernel_for_dispatch_key
        if not self.looks_inside or not has_kernel(operator.name(), composite):
            return operator(*args, **kwargs)
        self.depth += 1
        try:
            with self:
                return operator._op_dk(composite, *args, **kwargs)
        finally:
            self.depth -= 1

    def run(self, function, args, kwargs):
        # Whatever it called before it raised has been recorded, and that is all that is needed.
        with contextlib.suppress(Exception), torch.inference_mode(), self:
            function(*args, **kwargs)


def record_operator(recorder, info, everything):
    dtypes = [each for each in (torch.float32, *OTHER_DTYPES) if info.supports_dtype(each, "cpu")]
    recorder.source = info.full_name
    for dtype in dtypes:
        recorder.is_main = dtype == dtypes[0]
        torch.manual_seed(0)
        samples = info.sample_inputs("cpu", dtype)
        limit = None if everything or recorder.is_main else FEW
        for index, sample in enumerate(itertools.islice(samples, limit)):
            recorder.looks_inside = recorder.is_main and index < LEADING
            for function in (info.op, *(info.aliases if recorder.looks_inside else ())):
                recorder.run(function, (sample.input, *sample.args), sample.kwargs)
    if info.error_inputs_func is not None:
        recorder.source, recorder.is_main = f"errors of {info.full_name}", True
        recorder.looks_inside = False
        for error in info.error_inputs("cpu"):
            sample = error.sample_input
            recorder.run(info.op, (sample.input, *sample.args), sample.kwargs)


def module_samples(info):
    """Each sample of a module_db entry, as the module in eval mode and its inputs."""
    torch.manual_seed(0)
    for sample in info.module_inputs_func(info, "cpu", torch.float32, False, False):
        if sample.forward_input is not None:
            made_with = sample.constructor_input
            yield info.module_cls(*made_with.args, **made_with.kwargs).eval(), sample.forward_input


def record_module(recorder, info):
    recorder.source, recorder.is_main = info.name, True
    for index, (module, inputs) in enumerate(module_samples(info)):
        recorder.looks_inside = index < LEADING
        recorder.run(module, inputs.args, inputs.kwargs)


def record_all(everything):
    from torch.testing._internal.common_methods_invocations import op_db
    from torch.testing._internal.common_modules import ModuleInfo, module_db

    recorder = Recorder()

    def record(info, progress):
        recorder.calls, recorder.progress = collections.defaultdict(list), progress
        if isinstance(info, ModuleInfo):
            record_module(recorder, info)
        else:
            record_operator(recorder, info, everything)
        return recorder.calls

    calls = collections.defaultdict(list)
    for recorded in map_apart(record, [*op_db, *module_db]):
        if isinstance(recorded, Crash):
            print(f"PyTorch failed in {recorded.activity}; its samples are lost", file=sys.stderr)
            continue
        for name, each in recorded.items():
            calls[name] += each
    return calls


class Samples:
    """Recording takes minutes, so it is done once for each version of PyTorch and of this code."""

    def __init__(self, everything):
        digest = hashlib.sha256(f"{torch.__version__} {everything}".encode())
        for name in ("calls.py", "harvest.py"):
            digest.update(Path(__file__).with_name(name).read_bytes())
        cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
        self.folder = cache / "litevm" / "samples" / digest.hexdigest()[:16]
        if not self.folder.exists():
            self.write(everything)

    def write(self, everything):
        print("Recording PyTorch's samples", file=sys.stderr, flush=True)
        partial = self.folder.with_suffix(f".{os.getpid()}")
        partial.mkdir(parents=True)
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                for name, calls in record_all(everything).items():
                    (partial / name).write_bytes(pickle.dumps(calls))
            partial.rename(self.folder)
        finally:
            shutil.rmtree(partial, ignore_errors=True)

    def names(self):
        return sorted(path.name for path in self.folder.iterdir())

    def of(self, name):
        path = self.folder / name
        return pickle.loads(path.read_bytes()) if path.exists() else []
