// Reversed and rotated copies, for operators that are built from them.
#pragma once

#include "core/context.h"
#include "core/shape.h"

namespace litevm {

Tensor flip(Context& context, const Tensor& self, const Dims& dims);
Tensor roll(Context& context, const Tensor& self, const Dims& shifts, const Dims& dims);

}  // namespace litevm
