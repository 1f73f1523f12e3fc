"""One call of an operator, in a form that can be stored and then made afresh for each runtime."""

from dataclasses import dataclass, replace

import torch


class UnstorableError(Exception):
    """An argument that a lite model cannot hold, such as a sparse tensor."""


DTYPES = (
    *(torch.uint8, torch.int8, torch.int16, torch.int32, torch.int64),
    *(torch.float16, torch.float32, torch.float64, None, torch.complex64, torch.complex128),
    *(torch.bool, None, None, None, torch.bfloat16),
)
MEMORY_FORMATS = (
    torch.contiguous_format,
    torch.preserve_format,
    torch.channels_last,
    torch.channels_last_3d,
)


def extent(shape, strides):
    """How many elements of storage a view spans."""
    if 0 in shape:
        return 0
    return 1 + sum((size - 1) * stride for size, stride in zip(shape, strides, strict=True))


@dataclass(frozen=True, eq=False)
class StoredTensor:
    dtype: torch.dtype
    shape: tuple
    strides: tuple
    data: bytes

    @staticmethod
    def of(tensor):
        is_plain = tensor.layout == torch.strided and tensor.is_cpu and not tensor.is_nested
        if not is_plain or tensor.dtype not in DTYPES:
            raise UnstorableError
        tensor = tensor.detach().resolve_conj().resolve_neg()
        shape, strides = tuple(tensor.shape), tensor.stride()
        count = extent(shape, strides)
        span = tensor.as_strided((count,), (1,))
        data = span.view(torch.uint8).numpy().tobytes() if count else b""
        return StoredTensor(tensor.dtype, shape, strides, data)

    def make(self):
        if not self.data:
            return torch.empty_strided(self.shape, self.strides, dtype=self.dtype)
        span = torch.frombuffer(bytearray(self.data), dtype=self.dtype).clone()
        return span.as_strided(self.shape, self.strides)

    def strided(self):
        """The same values with the dimensions reversed in memory, and a gap after each element."""
        backwards = torch.zeros((*reversed(self.shape), 2), dtype=self.dtype)[..., 0]
        spread = backwards.permute(tuple(reversed(range(len(self.shape)))))
        return StoredTensor.of(spread.copy_(self.make()))

    def channels_last(self):
        if len(self.shape) not in (4, 5):
            return self
        return StoredTensor.of(self.make().clone(memory_format=MEMORY_FORMATS[len(self.shape) - 2]))

    def __repr__(self):
        dtype = str(self.dtype).removeprefix("torch.")
        tensor = self.make()
        strides = "" if tensor.is_contiguous() else f" by {list(self.strides)}"
        values = f"={tensor.flatten().tolist()}" if 0 < tensor.numel() <= 4 else ""
        return f"{dtype}{list(self.shape)}{strides}{values}"


def mapped(value, kind, function, memo=None):
    """Applies `function` to everything of that kind inside `value`, once for each object."""
    memo = {} if memo is None else memo
    if isinstance(value, kind):
        if id(value) not in memo:
            memo[id(value)] = function(value)
        return memo[id(value)]
    if isinstance(value, list | tuple):
        return [mapped(item, kind, function, memo) for item in value]
    if isinstance(value, dict):
        return {key: mapped(item, kind, function, memo) for key, item in value.items()}
    return value


def leaves(value, kind):
    if isinstance(value, kind):
        return [value]
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list | tuple):
        return [leaf for item in value for leaf in leaves(item, kind)]
    return []


def as_torchscript(value):
    """TorchScript holds each enumeration as an int."""
    if isinstance(value, torch.dtype):
        if value not in DTYPES:
            raise UnstorableError
        return DTYPES.index(value)
    if isinstance(value, torch.memory_format):
        return MEMORY_FORMATS.index(value)
    if isinstance(value, torch.layout):
        if value != torch.strided:
            raise UnstorableError
        return 0
    if isinstance(value, torch.device) and value.type == "cpu":
        return value
    raise UnstorableError


@dataclass(frozen=True)
class Call:
    overload: str  # The one that PyTorch chose. Others that fit the arguments are tried too.
    args: list
    kwargs: dict
    source: str  # The entry of op_db or module_db.
    is_main: bool  # In the entry's main dtype, which is float32 wherever it has that.

    @staticmethod
    def record(overload, args, kwargs, source, is_main):
        foreign = (torch.dtype, torch.memory_format, torch.layout, torch.device, torch.Generator)
        both = mapped([args, kwargs], (*foreign, torch.UntypedStorage), as_torchscript)
        return Call(overload, *mapped(both, torch.Tensor, StoredTensor.of), source, is_main)

    def relaid(self, layout):
        """With every tensor laid out by that method of StoredTensor, or None if none changes."""
        before = [self.args, self.kwargs]
        after = mapped(before, StoredTensor, layout)
        pairs = zip(leaves(before, StoredTensor), leaves(after, StoredTensor), strict=True)
        if all(old.strides == new.strides for old, new in pairs):
            return None
        return replace(self, args=after[0], kwargs=after[1])
