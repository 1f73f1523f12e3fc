// Comparisons, for operators that are built from them.
#pragma once

#include "ops/elementwise/operand.h"

namespace litevm::elementwise {

Tensor equal_elements(const Context& context, Operand self, Operand other);

}  // namespace litevm::elementwise
