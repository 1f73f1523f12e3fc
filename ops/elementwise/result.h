// Where an element-wise result goes: its shape, PyTorch's strides for it, and whose memory it uses.
#pragma once

#include "core/context.h"
#include "ops/elementwise/kernel.h"
#include "ops/elementwise/operand.h"

namespace litevm::elementwise {

// An operand that may be overwritten, or a new tensor. The inputs are promoted to `common`.
Tensor make_result(const Context& context, const KernelOptions& options, Operands operands,
                   DType common, DType dtype);

}  // namespace litevm::elementwise
