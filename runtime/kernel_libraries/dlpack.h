// Tensors to and from DLPack, sharing their memory.
#pragma once

#include <dlpack/dlpack.h>
#include <litevm/tensor.h>

#include <memory>

namespace litevm::ffi {

// Each of these throws for a dtype that the other side lacks.

// Its deleter lets go of the tensor.
DLManagedTensorVersioned* to_dlpack(const Tensor& tensor);
DType dtype_of(DLDataType type);
// `owner` keeps the memory alive.
Tensor from_dlpack(const DLTensor& tensor, std::shared_ptr<void> owner);

}  // namespace litevm::ffi
