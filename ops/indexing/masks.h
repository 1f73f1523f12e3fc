// Finding the elements that are not zero.
#pragma once

#include <litevm/tensor.h>

#include <vector>

#include "core/context.h"

namespace litevm::indexing {

// For each dimension, the position along it of every such element, in row-major order. A 0-d
// tensor counts as having one dimension.
std::vector<Tensor> nonzero_positions(Context& context, const Tensor& self);

}  // namespace litevm::indexing
