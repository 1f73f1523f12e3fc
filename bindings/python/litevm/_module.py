"""Loading a model and calling its methods."""

import contextlib
import operator
import os
from collections.abc import Callable, Iterator
from typing import Any, BinaryIO

from litevm import _files, _native
from litevm._convert import to_numpy
from litevm._files import DataSources, ExtraFiles, FileFormat, FilePath, ModelSource
from litevm._kernels import KernelPaths
from litevm._options import Limits, load_options
from litevm._profile import Profile

Observer = Callable[[str, str, tuple[Any, ...]], object]

_MAX_THREADS = 1024


class Module:
    """A loaded model, made by `load`. Calls from several threads take turns.

    Arguments are numpy arrays or other DLPack tensors, numbers, strings, None, and tuples, lists
    and dicts of them. Tensors in a result are numpy arrays.
    """

    __module__ = "litevm"

    def __init__(self, instance: _native.Instance) -> None:
        self._instance = instance
        self._observer: Observer | None = None

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        return self._run("forward", args, kwargs, to_numpy, str)

    def forward(self, /, *args: Any, **kwargs: Any) -> Any:
        """Call the model's `forward`."""
        return self._run("forward", args, kwargs, to_numpy, str)

    def run_method(self, name: str, /, *args: Any, **kwargs: Any) -> Any:
        """Call a method by name. Other Python threads run meanwhile."""
        return self._run(name, args, kwargs, to_numpy, str)

    def _run(
        self,
        name: str,
        args: tuple[Any, ...],
        kwargs: dict[str, Any],
        wrap_tensor: Callable[[_native.Tensor], Any],
        wrap_device: Callable[[str], Any],
    ) -> Any:
        if not isinstance(name, str):
            raise TypeError(f"a method's name must be a str, got {type(name).__name__}")
        return self._instance.run(name, args, kwargs, wrap_tensor, wrap_device, self._observer)

    def find_method(self, name: str) -> bool:
        """Whether the model has this method."""
        return name in self.signatures

    def bundled_inputs(self, method: str = "forward") -> list[tuple[Any, ...]]:
        """The argument tuples that `torch.utils.bundled_inputs` stored for a method, if any."""
        if not self.find_method(method):
            raise ValueError(f"method must be one of {list(self.signatures)}, got {method!r}")
        getter = f"get_all_bundled_inputs_for_{method}"
        if method == "forward" and not self.find_method(getter):
            getter = "get_all_bundled_inputs"
        return list(self.run_method(getter)) if self.find_method(getter) else []

    def set_observer(self, observer: Observer | None) -> None:
        """Call `observer(operator, module_path, outputs)` after every operator of later calls.

        `outputs` is a tuple of copies. An exception that the observer raises ends the call and
        reaches the caller. It may not call or save this model. None stops observing.
        """
        if observer is not None and not callable(observer):
            raise TypeError(f"an observer must be callable or None, got {type(observer).__name__}")
        self._observer = observer

    @contextlib.contextmanager
    def observe(self, observer: Observer) -> Iterator[None]:
        """Use this observer inside a `with` block, and the previous one again after it."""
        previous = self._observer
        self.set_observer(observer)
        try:
            yield
        finally:
            self._observer = previous

    @contextlib.contextmanager
    def profile(self, max_events: int = 100_000) -> Iterator[Profile]:
        """Time every operator of the calls made inside a `with` block, even ones that fail.

        Args:
            max_events: Later events are not kept, but still count in the totals.
        """
        max_events = operator.index(max_events)
        if not 0 <= max_events < 2**63:
            raise ValueError(f"max_events must be between 0 and 2**63, got {max_events}")
        profile = Profile()
        self._instance.start_profiling(max_events)
        try:
            yield profile
        finally:
            profile._finished = self._instance.stop_profiling()

    def save(
        self,
        target: FilePath | BinaryIO,
        *,
        format: FileFormat | None = None,
        strip_debug: bool = False,
        extra_files: ExtraFiles | None = None,
    ) -> None:
        """Write the program as it was loaded, with the current values of its attributes.

        Args:
            target: A binary file, or a path, which is replaced whole or not at all.
            format: By default, the format that the model was loaded from.
            strip_debug: Whether to leave out the debug records and the source text.
            extra_files: Added to the model's own, replacing any of the same name.
        """
        options = _files.save_options(format, strip_debug, extra_files)
        if isinstance(target, str | os.PathLike):
            self._instance.save(_files.checked_path(target), options)
        elif hasattr(target, "write"):
            _files.require_binary(target)
            target.write(self._instance.save_to_bytes(options))
        else:
            raise TypeError(f"expected a path or a binary file, got {type(target).__name__}")

    @property
    def extra_files(self) -> dict[str, bytes]:
        """What the exporter was given as `_extra_files`."""
        return self._instance.extra_files()

    @property
    def signatures(self) -> dict[str, str]:
        """Each method's signature, such as "forward(x: Tensor) -> Tensor", by name."""
        return self._instance.signatures()

    @property
    def threads(self) -> int:
        """The number of threads that a call may use."""
        return self._instance.threads()

    @property
    def simd(self) -> str:
        """The instruction set that the kernels use."""
        return self._instance.simd()

    @property
    def backend(self) -> str:
        """What runs the model."""
        return self._instance.backend()

    def __repr__(self) -> str:
        return f"<litevm.Module {'; '.join(self.signatures.values())}>"


def thread_count(threads: int | None) -> int:
    threads = 0 if threads is None else operator.index(threads)
    if not 0 <= threads <= _MAX_THREADS:
        raise ValueError(f"threads must be between 0 and {_MAX_THREADS}, got {threads}")
    return threads


def instantiate(program: _native.Program, threads: int, seed: int | None) -> Module:
    seed = None if seed is None else operator.index(seed) % 2**64
    return Module(_native.Instance(program, threads, seed))


def load(
    source: ModelSource,
    threads: int | None = None,
    optimize: bool = True,
    *,
    data: DataSources = None,
    simd: str | None = None,
    seed: int | None = None,
    backend: str = "native",
    kernels: KernelPaths = None,
    limits: Limits = None,
    check_crc: bool = False,
) -> Module:
    """Load a .ptl or a .pte. Raises `Error` if it is missing, damaged or beyond this build.

    Args:
        source: A path, which is mapped, or bytes or a binary file, which are copied.
        threads: By default, or if 0, the number of performance cores that this process may use.
        optimize: Whether to run the optimiser, which changes only speed and rounding.
        data: The .ptd file that holds the weights of a .pte, as for `source`, or a list of them.
        simd: One of `simd_targets()`. By default, the fastest.
        seed: Random operators then draw what they would after `torch.manual_seed(seed)`.
        backend: One of `backend_names()`. For "auto", use `choose_backend`.
        kernels: A TVM FFI library that runs the model's custom operators, or a list of them.
        limits: By name: "time" in seconds, "memory" or "decompressed" in bytes, "call_depth",
            "nesting", "instructions" and "registers". They hold for loading and for each call.
        check_crc: Whether to read every record of a zip, to notice changed weights.
    """
    threads = thread_count(threads)
    if simd is not None and simd not in simd_targets():
        raise ValueError(f"simd must be one of {simd_targets()} on this machine, got {simd!r}")
    opened = _files.open_source(source)
    options = load_options(data, kernels, limits)
    options.optimize, options.backend, options.check_crc = bool(optimize), backend, bool(check_crc)
    if simd is not None:
        options.set_simd(simd)
    return instantiate(_native.Program.load(opened, options), threads, seed)


def export_operator_list(module: Module) -> set[str]:
    """The operators that the model's file names, each as "name.overload"."""
    return module._instance.operators()


def simd_targets() -> list[str]:
    """The instruction sets that this machine can run, fastest first."""
    return _native.simd_targets()
