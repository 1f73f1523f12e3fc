// Views that reorder or drop dimensions, for operators that are built from them.
#pragma once

#include "core/shape.h"

namespace litevm {

Tensor transpose(const Tensor& self, int64_t dim0, int64_t dim1);
Tensor permute(const Tensor& self, const Dims& dims);
Tensor move_dim(const Tensor& self, int64_t source, int64_t destination);
Tensor squeeze_dim(const Tensor& self, int64_t dim);
// A 0-d tensor as a vector of one element. Any other is returned as it is.
Tensor at_least_1d(const Tensor& self);
Tensor at_least_2d(const Tensor& self);
Tensor at_least_3d(const Tensor& self);

}  // namespace litevm
