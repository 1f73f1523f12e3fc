// Where an element-wise result goes: its shape, PyTorch's strides for it, and whose memory it uses.
#pragma once

#include "core/context.h"
#include "ops/elementwise/kernel.h"
#include "ops/elementwise/operand.h"

namespace litevm::elementwise {

// Whether the strides are exactly those of a new contiguous tensor of the same shape.
inline bool is_row_major(const TensorImpl& tensor) {
  if (!tensor.is_contiguous || tensor.numel == 0) return false;
  int64_t step = 1;
  for (size_t axis = tensor.shape.size(); axis-- > 0; step *= tensor.shape[axis]) {
    if (tensor.strides[axis] != step) return false;
  }
  return true;
}

// The common case, in which nothing need be worked out: every tensor with dimensions is row-major
// and of one shape. Gives one of them, whose layout the result takes, or null.
inline const TensorImpl* plain_layout(Operands operands) {
  const TensorImpl* model = nullptr;
  for (const Operand& operand : operands) {
    if (operand.tensor == nullptr) continue;
    const TensorImpl& tensor = TensorImpl::of(*operand.tensor);
    if (!is_row_major(tensor)) return nullptr;
    if (model == nullptr || model->shape.empty()) {
      model = &tensor;
    } else if (!tensor.shape.empty() && tensor.shape != model->shape) {
      return nullptr;
    }
  }
  return model;
}

// An operand that may be overwritten, or a new tensor. The inputs are promoted to `common`.
Tensor make_result(const Context& context, const KernelOptions& options, Operands operands,
                   DType common, DType dtype);

}  // namespace litevm::elementwise
