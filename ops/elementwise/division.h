// Quotients, for operators that are built from them.
#pragma once

#include "ops/elementwise/operand.h"

namespace litevm::elementwise {

// Integers give float32.
Tensor true_divide(const Context& context, Operand self, Operand other);
// Rounds toward zero.
Tensor truncating_divide(const Context& context, Operand self, Operand other);

}  // namespace litevm::elementwise
