// Vector norms, for operators that are built from them.
#pragma once

#include "core/context.h"
#include "ops/reduction/axes.h"

namespace litevm::reduction {

// `self` is floating or complex, and may be relaid. The result has the dtype of its real parts.
// `order` may be 0, negative or infinite.
Tensor vector_norm(const Context& context, const Tensor& self, double order, const Axes& axes);

}  // namespace litevm::reduction
