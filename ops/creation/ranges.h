// Evenly spaced numbers.
#pragma once

#include "ops/creation/factory.h"

namespace litevm::creation {

Tensor linspace(Context& context, MaybeDType dtype, Scalar start, Scalar end, int64_t steps);
Tensor logspace(Context& context, MaybeDType dtype, Scalar start, Scalar end, int64_t steps,
                double base);

}  // namespace litevm::creation
