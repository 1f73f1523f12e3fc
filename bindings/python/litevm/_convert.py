"""The steps of converting values that the extension leaves to Python."""

import collections
import functools
import sys
from typing import Any

import numpy as np
from numpy.typing import NDArray

from litevm import _native


def shared_capsule(tensor: Any) -> object:
    """A DLPack capsule of the tensor's own memory, or None if numpy cannot lend it."""
    if isinstance(tensor, np.ndarray):
        try:
            # Asked for no version of DLPack, numpy refuses to lend what is read-only.
            return tensor.__dlpack__()
        except BufferError:
            return None
    if hasattr(tensor, "resolve_conj"):
        # PyTorch lends nothing that tracks gradients, and does not say that a view is negated.
        tensor = tensor.detach().resolve_conj().resolve_neg()
    try:
        return tensor.__dlpack__(max_version=(1, 0))
    except TypeError:
        return tensor.__dlpack__()


def copied_capsule(tensor: Any) -> object:
    """A capsule of an aligned, writable copy in native byte order, or None for a foreign dtype."""
    array = tensor if isinstance(tensor, np.ndarray) else np.from_dlpack(tensor)
    if array.dtype.kind not in "biufc":
        return None
    return shared_capsule(np.array(array, dtype=array.dtype.newbyteorder("=")))


def quantized_parts(tensor: Any) -> tuple[Any, Any, Any, int | None]:
    """A view of the integers in PyTorch's quantized tensor, its scale, zero point and axis."""
    torch = sys.modules["torch"]
    stored = {torch.quint8: torch.uint8, torch.qint8: torch.int8, torch.qint32: torch.int32}
    if tensor.dtype not in stored:
        raise TypeError(f"litevm takes no {tensor.dtype} tensor as an argument")
    view = (tensor.storage_offset(), tensor.shape, tensor.stride())
    integers = torch.empty(0, dtype=stored[tensor.dtype]).set_(tensor.untyped_storage(), *view)
    if tensor.qscheme() == torch.per_tensor_affine:
        return integers, tensor.q_scale(), tensor.q_zero_point(), None
    scales, zero_points = tensor.q_per_channel_scales(), tensor.q_per_channel_zero_points()
    return integers, scales, zero_points, tensor.q_per_channel_axis()


def is_quantized(tensor: _native.Tensor) -> bool:
    return tensor.dtype.startswith("q")


def to_numpy(tensor: _native.Tensor) -> NDArray[Any]:
    dtype = tensor.dtype
    if dtype == "bfloat16":
        return to_numpy(tensor.to_float32())
    # An older numpy makes read-only arrays from DLPack. view() turns longlong into int64.
    array = np.asarray(memoryview(tensor.export()))
    return array if dtype == "float32" else array.view(dtype)


def to_numpy_copy(tensor: _native.Tensor) -> NDArray[Any]:
    return np.array(to_numpy(tensor.dequantize() if is_quantized(tensor) else tensor))


def text_or_bytes(data: bytes) -> str | bytes:
    try:
        return data.decode()
    except UnicodeDecodeError:
        return data


@functools.lru_cache(maxsize=256)
def _named_tuple_class(qualified_name: str, fields: tuple[str, ...]) -> Any:
    return collections.namedtuple(qualified_name.rpartition(".")[2], fields, rename=True)


def named_tuple(qualified_name: str, fields: tuple[str, ...], items: tuple[Any, ...]) -> Any:
    try:
        return _named_tuple_class(qualified_name, fields)._make(items)
    except (TypeError, ValueError):  # The file's names do not fit Python, or the items.
        return items
