// Giving a tensor another shape with the same elements in the same order.
#pragma once

#include <litevm/tensor.h>

#include "core/context.h"
#include "core/shape.h"

namespace litevm {

// A view where the strides allow one, otherwise a copy. One size may be -1.
Tensor reshape(Context& context, const Tensor& self, const Dims& shape);

}  // namespace litevm
