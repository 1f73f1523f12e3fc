"""Decides whether litevm's outcome of one call is PyTorch's."""

import math

import torch

from calls import extent, leaves

# |got - want| <= tolerance * (|want| + max|want| / 10), as in tests/oracle.
TOLERANCES = {
    torch.float16: 2e-3,
    torch.bfloat16: 2e-2,
    torch.float32: 1e-5,
    torch.complex64: 1e-5,
    torch.float64: 1e-10,
    torch.complex128: 1e-10,
}


class MismatchError(Exception):
    """Its text starts with what differs: dtype, shape, values, strides, aliasing or type."""


def widened(tensor):
    if tensor.dtype not in TOLERANCES:
        return tensor
    return tensor.to(torch.complex128 if tensor.is_complex() else torch.float64)


def parts(tensor):
    tensor = widened(tensor).resolve_conj().resolve_neg()
    return torch.view_as_real(tensor) if tensor.is_complex() else tensor


def wrong_elements(got, want, tolerance, slack=0.0):
    magnitude = widened(want).abs().nan_to_num(0, 0, 0)
    allowed = tolerance * (magnitude + magnitude.max() / 10) + slack
    if want.is_complex():
        allowed = allowed[..., None]
    got, want = parts(got), parts(want)
    is_near = ((got - want).abs() <= allowed) | (got == want) | (got.isnan() & want.isnan())
    return (~is_near).any(-1) if is_near.dim() > magnitude.dim() else ~is_near


def check_values(got, want, exact):
    """`exact()` is PyTorch's result from float64 arguments, or None.

    Where PyTorch's own rounding exceeds the tolerance, litevm may be as far from that as twice it.
    """
    if torch.equal(got, want):
        return
    tolerance = TOLERANCES.get(want.dtype)
    wrong = got != want if tolerance is None else wrong_elements(got, want, tolerance)
    if not wrong.any():
        return
    truth = exact() if tolerance is not None else None
    if truth is not None and truth.shape == want.shape:
        slack = 2 * (parts(want) - parts(truth)).abs().nan_to_num(0, 0, 0).max().item()
        if not (wrong & wrong_elements(got, truth, tolerance, slack)).any():
            return
    place = tuple(wrong.nonzero()[0].tolist())
    raise MismatchError(
        f"values: {int(wrong.sum())} of {want.numel()} differ; "
        f"at {list(place)} got {got[place].item()}, want {want[place].item()}"
    )


def check_form(got, want):
    """Everything about a result but its elements and strides."""
    if isinstance(want, list | tuple):
        if not isinstance(got, list | tuple) or len(got) != len(want):
            raise MismatchError(f"type: got {got!r}, want {len(want)} items")
        for each_got, each_want in zip(got, want, strict=True):
            # PyTorch's undefined tensor reaches Python as None. An empty one stands for it.
            if each_want is not None or not is_empty(each_got):
                check_form(each_got, each_want)
    elif isinstance(want, torch.Tensor) and isinstance(got, torch.Tensor):
        if got.dtype != want.dtype:
            raise MismatchError(f"dtype: got {got.dtype}, want {want.dtype}")
        if got.shape != want.shape:
            raise MismatchError(f"shape: got {list(got.shape)}, want {list(want.shape)}")
    elif type(got) is not type(want):
        raise MismatchError(f"type: got {got!r}, want {want!r}")
    elif got != want and not (isinstance(want, float) and is_same_float(got, want)):
        raise MismatchError(f"values: got {got!r}, want {want!r}")


def is_empty(value):
    return isinstance(value, torch.Tensor) and value.numel() == 0


def is_same_float(got, want):
    return math.isclose(got, want, rel_tol=1e-12) or (math.isnan(got) and math.isnan(want))


def check_strides(got, want):
    """A stride that is never taken shows in no result."""
    taken = [axis for axis, size in enumerate(want.shape) if size > 1 and want.numel() > 0]
    if any(got.stride(axis) != want.stride(axis) for axis in taken):
        raise MismatchError(f"strides: got {got.stride()}, want {want.stride()}")


def memory_spans(arguments):
    return [
        (each.data_ptr(), extent(each.shape, each.stride()) * each.element_size())
        for each in leaves(arguments, torch.Tensor)
    ]


def alias_of(result, spans):
    """Which argument's memory the result starts in, and how far into it."""
    for index, (start, size) in enumerate(spans):
        if result.numel() > 0 and 0 <= result.data_ptr() - start < size:
            return f"byte {result.data_ptr() - start} of tensor {index}"
    return "new memory"
