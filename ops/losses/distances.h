// Distances between vectors, for the losses that are built from them.
#pragma once

#include "core/context.h"

namespace litevm::losses {

// The p-norm of x1 - x2 + eps along the last dimension.
Tensor pairwise_distance(Context& context, const Tensor& x1, const Tensor& x2, double p, double eps,
                         bool keepdim);

}  // namespace litevm::losses
