"""Runs one model in PyTorch's lite interpreter and in litevm, and compares what happens."""

import io
import math
from dataclasses import dataclass

import numpy as np
import torch
from torch.jit.mobile import _load_for_lite_interpreter

import litevm

# Those that have run in a call whose result was PyTorch's.
COMPARED_OPERATORS = set()


def export(module, **save_options):
    scripted = module if isinstance(module, torch.jit.ScriptModule) else torch.jit.script(module)
    return scripted._save_to_buffer_for_lite_interpreter(**save_options)


def saved(model, target=None, **options):
    """What litevm writes for a loaded model, or for the bytes of one."""
    buffer = io.BytesIO()
    model = litevm.load(model, threads=1) if isinstance(model, bytes) else model
    model.save(buffer, format=target, **options)
    return buffer.getvalue()


def script_source(text):
    """A module whose methods are the TorchScript functions in `text`."""
    # A class of its own, since define() adds to the type that instances of a class share.
    module = torch.jit.script(type("Source", (torch.nn.Module,), {})().eval())
    module.define(text)
    return module


@dataclass(frozen=True)
class Raised:
    kind: str  # "script", "index", "value" or "runtime"
    message: str


def outcome(call):
    try:
        return call()
    except litevm.Error as error:
        kind = error.kind if error.kind in ("script", "index", "value") else "runtime"
        return Raised(kind, error.message)
    except torch.jit.Error as error:
        return Raised("script", str(error))
    except IndexError as error:
        return Raised("index", str(error))
    except ValueError as error:
        return Raised("value", str(error))
    except (RuntimeError, TypeError) as error:
        return Raised("runtime", str(error))


def copied(value, storages):
    """A deep copy that keeps each tensor's strides, and which tensors share memory."""
    if isinstance(value, torch.Tensor):
        storage = value.untyped_storage()
        clone = storages.setdefault(storage._cdata, storage.clone())
        view = (value.storage_offset(), value.shape, value.stride())
        return torch.empty(0, dtype=value.dtype).set_(clone, *view)
    if isinstance(value, dict):
        return {key: copied(item, storages) for key, item in value.items()}
    if isinstance(value, list | tuple):
        items = [copied(item, storages) for item in value]
        return items if isinstance(value, list) else tuple(items)
    return value


def assert_same_tensor(got, want, where):
    if isinstance(got, torch.Tensor):
        got = as_array(got)
    tolerance = {torch.float16: 2e-3, torch.bfloat16: 2e-2, torch.float64: 1e-10}.get(
        want.dtype, 1e-5
    )
    strides, want = want.stride(), as_array(want)
    assert (got.dtype, got.shape) == (want.dtype, want.shape), f"{where}: {got!r} != {want!r}"
    # A stride that is never taken shows in no result.
    taken = [axis for axis, size in enumerate(want.shape) if size > 1 and want.size > 0]
    got_strides = [got.strides[axis] // got.itemsize for axis in taken]
    assert got_strides == [strides[axis] for axis in taken], f"{where}: {got_strides} != {strides}"
    if want.dtype.kind in "fc":
        scale = np.abs(want[np.isfinite(want)]).max(initial=0)
        np.testing.assert_allclose(got, want, tolerance, tolerance * scale / 10, err_msg=where)
    else:
        np.testing.assert_array_equal(got, want, err_msg=where)


def as_array(tensor):
    tensor = tensor.detach().resolve_conj().resolve_neg()
    return (tensor.float() if tensor.dtype == torch.bfloat16 else tensor).numpy()


def assert_same(got, want, where="result"):
    """`want` is PyTorch's."""
    if isinstance(want, Raised) or isinstance(got, Raised):
        kinds = [each.kind if isinstance(each, Raised) else None for each in (got, want)]
        assert kinds[0] == kinds[1], f"{where}: {got!r} != {want!r}"
        assert want.kind != "script" or got.message == want.message, f"{got!r} != {want!r}"
    elif isinstance(want, torch.Tensor):
        assert isinstance(got, np.ndarray | torch.Tensor), f"{where}: {got!r} != {want!r}"
        assert_same_tensor(got, want, where)
    elif isinstance(want, dict):
        assert isinstance(got, dict), f"{where}: {got!r} != {want!r}"
        assert_same(list(got.items()), list(want.items()), where)
    elif isinstance(want, list | tuple):
        kind = list if isinstance(want, list) else tuple
        assert isinstance(got, kind) and len(got) == len(want), f"{where}: {got!r} != {want!r}"
        for index, item in enumerate(want):
            assert_same(got[index], item, f"{where}[{index}]")
    elif isinstance(want, float) and isinstance(got, float):
        both_nan = math.isnan(got) and math.isnan(want)
        assert both_nan or math.isclose(got, want, rel_tol=1e-12), f"{where}: {got!r} != {want!r}"
    elif isinstance(want, complex) and isinstance(got, complex):
        assert_same((got.real, got.imag), (want.real, want.imag), where)
    elif isinstance(want, torch.device):
        assert str(got) == str(want), f"{where}: {got!r} != {want!r}"
    else:
        assert type(got) is type(want) and got == want, f"{where}: {got!r} != {want!r}"


class Pair:
    """One file, loaded by PyTorch, by litevm, and by litevm with its optimiser off."""

    def __init__(self, model):
        data = model if isinstance(model, bytes) else export(model)
        self.reference = _load_for_lite_interpreter(io.BytesIO(data))
        self.models = [litevm.load(data, threads=1, optimize=each) for each in (True, False)]
        self.ran = ran = set()
        self.models[1].set_observer(lambda operator, path, outputs: ran.add(operator))

    def check(self, method, *args):
        """Asserts that all three agree, and returns PyTorch's outcome."""
        self.ran.clear()
        want_args = copied(args, {})
        with torch.no_grad():
            want = outcome(lambda: self.reference.run_method(method, *want_args))
        for model, label in zip(self.models, ("optimised", "unoptimised"), strict=True):
            got_args = copied(args, {})
            got = outcome(lambda: model.run_method(method, *got_args))  # noqa: B023
            assert_same(got, want, f"{label} {method}")
            if not isinstance(want, Raised):
                assert_same(got_args, want_args, f"{label} {method}'s arguments")
        if not isinstance(want, Raised):
            COMPARED_OPERATORS.update(self.ran)
        return want

    def check_succeeds(self, method, *args):
        """As `check`, which also passes if all three raise. This does not."""
        result = self.check(method, *args)
        assert not isinstance(result, Raised), result
        return result
