"""Checks tables of TorchScript expressions on tables of seeded tensors."""

import torch

from oracle import Pair, Raised, script_source

DTYPES = [
    torch.float32,
    torch.float64,
    torch.float16,
    torch.int64,
    torch.int32,
    torch.int8,
    torch.uint8,
    torch.bool,
    torch.complex64,
]


def sample(shape, dtype=torch.float32):
    """Integers are small, so that they tie and include 0."""
    if dtype == torch.bool:
        return torch.rand(shape) < 0.5
    if dtype.is_floating_point or dtype.is_complex:
        return (torch.randn(shape, dtype=torch.complex128 if dtype.is_complex else None) * 2).to(
            dtype
        )
    return torch.randint(-4 if dtype.is_signed else 0, 5, shape, dtype=dtype)


def layouts(dtype=torch.float32):
    """Tensors of shape [2, 3, 4, 5]: contiguous, channels-last, permuted, sliced and expanded."""
    return [
        sample((2, 3, 4, 5), dtype),
        sample((2, 3, 4, 5), dtype).contiguous(memory_format=torch.channels_last),
        sample((5, 2, 4, 3), dtype).permute(1, 3, 2, 0),
        sample((2, 3, 5, 10), dtype)[:, :, 1:, ::2],
        sample((2, 1, 4, 5), dtype).expand(2, 3, 4, 5),
    ]


def describe(value):
    if not isinstance(value, torch.Tensor):
        return repr(value)
    return f"{value.dtype}{list(value.shape)} by {value.stride()}"


def check_each(expression, parameters, calls, *, may_always_fail=False):
    """Compares `expression` on each tuple of arguments, and reports every one that differs."""
    pair = Pair(script_source(f"def run(self, {parameters}):\n  return {expression}\n"))
    differences = []
    succeeded = False
    for arguments in calls:
        try:
            succeeded |= not isinstance(pair.check("run", *arguments), Raised)
        except AssertionError as error:
            differences.append(f"{', '.join(map(describe, arguments))}: {error}")
    assert not differences, "\n".join(differences)
    assert succeeded or may_always_fail, "PyTorch refused every call"
