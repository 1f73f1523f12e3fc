// Convolution as a matrix product whose rows are read in place, through pointers into the image.
#pragma once

#include "ops/kernels/convolution.h"

namespace litevm::kernels {

// Writes the output channels `channels` as one panel, [tap][input][width], padded with zeros.
void pack_panel(const Filter& filter, Range channels, int64_t width, float* panel);

// Each group's bias, padded with zeros to `padded_outputs`.
Ref<Storage> pack_bias(const Context& context, const Filter& filter, int64_t padded_outputs,
                       Lifetime lifetime);

PackedFilter pack_direct(const Context& context, const Filter& filter, Lifetime lifetime);

void convolve_direct(const Context& context, const PackedFilter& filter, const Windows& windows,
                     const float* input, const Output& output);

// With few input channels, as in a network's first layer, a pointer for each tap would cost more
// than its arithmetic. In a padded copy of the image, a whole row of taps is a single run.
bool is_shallow(const FilterShape& shape, const Windows& windows);
void convolve_shallow(const Context& context, const PackedFilter& filter, const Windows& windows,
                      Images input, const Output& output);

}  // namespace litevm::kernels
