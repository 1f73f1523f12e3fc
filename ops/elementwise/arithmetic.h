// Sums and products, for operators that are built from them.
#pragma once

#include "ops/elementwise/operand.h"

namespace litevm::elementwise {

// self + alpha * other
Tensor add(const Context& context, Operand self, Operand other, const Scalar& alpha = 1);
Tensor mul(const Context& context, Operand self, Operand other);

}  // namespace litevm::elementwise
