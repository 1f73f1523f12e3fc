// The common reductions, for operators that are built from them. Each result is new and contiguous.
#pragma once

#include "core/context.h"
#include "ops/reduction/axes.h"

namespace litevm::reduction {

// Integers and bools add up to int64.
Tensor sum(const Context& context, const Tensor& self, const Axes& axes);
Tensor mean(const Context& context, const Tensor& self, const Axes& axes);

// A NaN beats any number. Throws if a reduced dimension is empty.
Tensor largest(const Context& context, const Tensor& self, const Axes& axes);
Tensor smallest(const Context& context, const Tensor& self, const Axes& axes);

Tensor cumulative_sum(Context& context, const Tensor& self, int64_t dim);
Tensor cumulative_product(Context& context, const Tensor& self, int64_t dim);

}  // namespace litevm::reduction
