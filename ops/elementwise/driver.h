// Runs an element-wise kernel over tensors, as PyTorch's TensorIterator does.
//
// Broadcasting, type promotion, the result's strides, buffer reuse, conversions and threads are all
// here, once, so that an operator compiles little more than its inner loop.
#pragma once

#include "core/context.h"
#include "ops/elementwise/kernel.h"
#include "ops/elementwise/operand.h"

namespace litevm::elementwise {

// torch.result_type of the operands.
DType common_dtype(Operands operands);

// Takes one operand for each argument of the kernel's function. The result may be an operand whose
// Reuse is Allowed, or the first if its Reuse is Intended. It is relaid only if an operand is.
Tensor apply(const Context& context, const Kernel& kernel, Operands operands);

}  // namespace litevm::elementwise
