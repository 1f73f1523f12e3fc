// The int8 convolution that has one filter for each channel. Use it through int8_convolution.h.
#pragma once

#include "ops/kernels/int8_convolution.h"

namespace litevm::kernels {

// Fills in the filter's weights and totals.
void pack_int8_depthwise(const Context& context, const Int8Weights& weights,
                         PackedInt8Filter& filter);

void convolve_int8_depthwise(const Context& context, const PackedInt8Filter& filter,
                             const Int8Input& input, const Int8Output& output);

}  // namespace litevm::kernels
