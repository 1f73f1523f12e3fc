// The short path for a few floats, where choosing a dtype, strides and a loop would cost many times
// the arithmetic. It runs the same loop as the long path, so the results are the same to the bit.
#pragma once

#include "core/context.h"
#include "ops/elementwise/kernel.h"
#include "ops/elementwise/operand.h"

namespace litevm::elementwise {

// As apply(). Gives an undefined tensor, and does nothing, unless every operand is a real number or
// a small row-major float32 tensor, and the tensors that have dimensions have the same ones.
Tensor apply_if_small(const Context& context, const Kernel& kernel, Operands operands);

}  // namespace litevm::elementwise
