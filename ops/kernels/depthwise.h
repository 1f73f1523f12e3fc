// Convolution with vectors along the channels, for groups too narrow to make a matrix product.
#pragma once

#include "ops/kernels/convolution.h"

namespace litevm::kernels {

bool suits_depthwise(const FilterShape& shape, const Windows& windows);

// Computes some output lines, numbered through the batch, on this thread. `output` is the first's,
// and `input` has a channel for each of its own.
void convolve_depthwise_lines(const PackedFilter& filter, const Windows& windows,
                              const Lines& input, Range lines, const Output& output);

void convolve_depthwise(const Context& context, const PackedFilter& filter, const Windows& windows,
                        Images input, const Output& output);

}  // namespace litevm::kernels
