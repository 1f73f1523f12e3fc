"""Results as `torch.Tensor`s, which share their memory."""

import torch
from torch.utils.dlpack import from_dlpack

from litevm import _native
from litevm._convert import is_quantized


def to_torch(tensor: _native.Tensor) -> torch.Tensor:
    if not is_quantized(tensor):
        return from_dlpack(tensor.export())
    exported, scale, zero_point, axis = tensor.export_quantized()
    integers = from_dlpack(exported)
    dtype = getattr(torch, tensor.dtype)
    if axis is None:
        result = torch._empty_affine_quantized([0], scale=scale, zero_point=zero_point, dtype=dtype)
    else:
        scales, zero_points = from_dlpack(scale), from_dlpack(zero_point)
        result = torch._empty_per_channel_affine_quantized(
            [0], scales=scales, zero_points=zero_points, axis=axis, dtype=dtype
        )
    view = (integers.storage_offset(), integers.shape, integers.stride())
    return result.set_(integers.untyped_storage(), *view)
