"""Compares calls on quantized tensors with PyTorch's, integer for integer."""

import contextlib
import warnings

import pytest
import torch

from litevm import _native
from litevm._torch_tensors import to_torch
from oracle import COMPARED_OPERATORS, Raised, assert_same, copied, outcome

BYTES = [torch.quint8, torch.qint8]
STORED = {torch.quint8: torch.uint8, torch.qint8: torch.int8, torch.qint32: torch.int32}

# PyTorch deprecates its quantized tensors, and says where QNNPACK lacks a kernel.
quiet = pytest.mark.filterwarnings("ignore::UserWarning", "ignore::DeprecationWarning")


def qparams(dtype=torch.quint8):
    """A scale that spreads 256 levels over 5 to 20, and a zero point well inside them."""
    scale = 0.02 + 0.06 * torch.rand(()).item()
    return scale, torch.randint(64, 192, ()).item() - (0 if dtype == torch.quint8 else 128)


def levels(shape, dtype=torch.quint8, parameters=None):
    low = 0 if dtype == torch.quint8 else -128
    integers = torch.randint(low, low + 256, shape, dtype=STORED[dtype])
    return torch._make_per_tensor_quantized_tensor(integers, *(parameters or qparams(dtype)))


def channels_last(tensor):
    last = torch.channels_last if tensor.dim() == 4 else torch.channels_last_3d
    return tensor.contiguous(memory_format=last)


def images(dtype, shape=(2, 43, 6, 7)):
    """Contiguous, channels-last and sliced. 43 channels need every width of vector."""
    wide = levels((*shape[:-1], 2 * shape[-1]), dtype)
    return [levels(shape, dtype), channels_last(levels(shape, dtype)), wide[..., ::2]]


def copy_of(value):
    """Keeps a quantized tensor's strides."""
    if isinstance(value, list):
        return [copy_of(item) for item in value]
    if not (isinstance(value, torch.Tensor) and value.is_quantized):
        return copied(value, {})
    view = (value.storage_offset(), value.shape, value.stride())
    return torch.empty_like(value).set_(value.untyped_storage().clone(), *view)


def described(value):
    """`value` with each quantized tensor as plain values that say all about it."""
    if isinstance(value, list | tuple):
        return [described(item) for item in value]
    if not (isinstance(value, torch.Tensor) and value.is_quantized):
        return value
    view = (value.storage_offset(), value.shape, value.stride())
    integers = torch.empty(0, dtype=STORED[value.dtype]).set_(value.untyped_storage(), *view)
    if value.qscheme() == torch.per_tensor_affine:
        return [str(value.dtype), value.q_scale().hex(), value.q_zero_point(), integers]
    channels = [value.q_per_channel_scales(), value.q_per_channel_zero_points()]
    return [str(value.dtype), value.q_per_channel_axis(), *channels, integers]


@contextlib.contextmanager
def using_engine(name):
    previous = torch.backends.quantized.engine
    torch.backends.quantized.engine = name
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            yield
    finally:
        torch.backends.quantized.engine = previous


def other_engine():
    """For what QNNPACK refuses or gets wrong: any other runs PyTorch's own kernels."""
    others = [name for name in torch.backends.quantized.supported_engines if name != "qnnpack"]
    if not others:
        pytest.skip("this PyTorch has only QNNPACK")
    return others[-1]


def call_litevm(name, *args):
    return _native.call_operator(name, args, 0, to_torch, torch.device)


def call_torch(name, *args):
    namespace, _, rest = name.partition("::")
    packet, _, overload = rest.partition(".")
    callee = getattr(getattr(getattr(torch.ops, namespace), packet), overload or "default")
    named = list(zip(callee._schema.arguments, args, strict=False))
    keywords = {each.name: value for each, value in named if each.kwarg_only}
    return callee(*args[: len(args) - len(keywords)], **keywords)


def check(name, *args, engine="qnnpack", raises=False, exact=False):
    """Calls one overload in both runtimes. Floats too must be equal if `exact`."""
    want_args, got_args = copy_of(list(args)), copy_of(list(args))
    with using_engine(engine):
        want = outcome(lambda: call_torch(name, *want_args))
    got = outcome(lambda: call_litevm(name, *got_args))
    assert isinstance(want, Raised) == raises, f"{name}: {want}"
    if raises:
        assert isinstance(got, Raised), f"{name}: {got!r} != {want}"
        return
    assert_same(described(got), described(want), name)
    plain = [index for index, each in enumerate(args) if not getattr(each, "is_quantized", False)]
    assert_same(*(described([each[i] for i in plain]) for each in (got_args, want_args)), name)
    if exact:
        torch.testing.assert_close(got, want, rtol=0, atol=0, equal_nan=True)
    COMPARED_OPERATORS.add(name)
