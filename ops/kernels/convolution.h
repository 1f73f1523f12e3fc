// Two-dimensional float32 convolution, with channels-last results.
//
// Pack the filter once, then convolve any number of times. A matrix product is the 1x1 case. No
// size may be zero.
#pragma once

#include "ops/kernels/filter.h"
#include "ops/kernels/images.h"
#include "ops/kernels/output.h"

namespace litevm::kernels {

// The choice does not depend on the size of the images.
Packing choose_packing(const FilterShape& shape, const Windows& windows);

// Whether the input may be planar. That is so with few input channels, as in a network's first
// layer, where the kernel reads a copy anyway.
bool is_shallow(const FilterShape& shape, const Windows& windows);

void convolve(const Context& context, const PackedFilter& filter, const Windows& windows,
              Images input, const Output& output);

// A 1x1 filter of one group on one pixel. Each weight is read once, so packing would gain nothing.
// The filter's input channels must be adjacent in memory.
void convolve_pixel(const Context& context, const Filter& filter, const float* input,
                    const Output& output);

}  // namespace litevm::kernels
