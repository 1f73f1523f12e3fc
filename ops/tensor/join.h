// Joining tensors along a dimension.
#pragma once

#include <vector>

#include "core/layout.h"

namespace litevm {

// torch.cat. The result is relaid only if an input is.
Tensor cat(Context& context, const std::vector<Activation>& tensors, int64_t dim);

}  // namespace litevm
