// Tensors cross the language boundary through DLPack, sharing their memory.
#pragma once

#include <litevm/tensor.h>
#include <nanobind/nanobind.h>

namespace litevm::python {

bool is_tensor(nanobind::handle object);

// Views the object's memory, and keeps the object alive while any view of it lasts. Memory that a
// Tensor cannot describe, or may not write to, is copied.
Tensor import_tensor(nanobind::handle object);

// An object with `__dlpack__` and the buffer protocol, which keeps the tensor's memory alive.
nanobind::object export_tensor(const Tensor& tensor);

// The exported integers, the scale and the zero point, and an axis or None. With an axis, the
// scales and zero points are exported tensors too.
nanobind::tuple export_quantized(const Tensor& tensor);

}  // namespace litevm::python
