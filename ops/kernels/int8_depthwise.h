// The int8 convolution that has one filter for each channel. Use it through int8_convolution.h.
#pragma once

#include "ops/kernels/int8_convolution.h"

namespace litevm::kernels {

PackedInt8Filter pack_int8_depthwise(const Context& context, const Int8FilterShape& shape,
                                     const int8_t* weights, const int32_t* zero_points);

void convolve_int8_depthwise(const Context& context, const PackedInt8Filter& filter,
                             const Int8Input& input, const Int8Output& output);

}  // namespace litevm::kernels
