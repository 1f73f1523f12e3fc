// Pooling and interpolation of 8-bit quantized tensors. Results keep the input's parameters.
#pragma once

#include "core/context.h"
#include "core/shape.h"

namespace litevm::quantized {

// Adaptive average pooling over as many dimensions as `size` has.
Tensor adaptive_average(Context& context, const Tensor& self, const Dims& size);

}  // namespace litevm::quantized
