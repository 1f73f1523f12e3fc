// Convolution in which each channel has a filter of its own. Vectors run along the channels.
#pragma once

#include "ops/kernels/convolution.h"

namespace litevm::kernels {

PackedFilter pack_depthwise(const Context& context, const Filter& filter, Lifetime lifetime);

void convolve_depthwise(const Context& context, const PackedFilter& filter, const Windows& windows,
                        const float* input, const Output& output);

}  // namespace litevm::kernels
