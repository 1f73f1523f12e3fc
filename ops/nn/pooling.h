// Pooling, for operators that are built from it.
#pragma once

#include "core/layout.h"
#include "core/shape.h"

namespace litevm::nn {

Tensor adaptive_avg_pool1d(Context& context, const Tensor& self, const Dims& output_size);
Tensor adaptive_avg_pool2d(Context& context, Activation self, const Dims& output_size);
Tensor adaptive_avg_pool3d(Context& context, const Tensor& self, const Dims& output_size);

}  // namespace litevm::nn
