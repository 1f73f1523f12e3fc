// Winograd's minimal filtering for 3x3 convolutions (Lavin and Gray, "Fast Algorithms for
// Convolutional Neural Networks").
//
// Tiles of the image and the filter are both taken to a domain where convolving them is one matrix
// product for each point. That needs 4 (2x2 tiles) or 2.25 (4x4) multiplications for an output and
// not 9, at the price of weights that are 16/9 or 4 times as large.
#pragma once

#include "ops/kernels/convolution.h"

namespace litevm::kernels {

// The input channels must fill a vector of every target.
constexpr int64_t kWinogradMinInputs = 16;

PackedFilter pack_winograd(const Context& context, const Filter& filter, Algorithm algorithm,
                           Lifetime lifetime);

// Whether every sum was finite. If not, the output is meaningless.
bool convolve_winograd(const Context& context, const PackedFilter& filter, const Windows& windows,
                       const float* input, const Output& output);

}  // namespace litevm::kernels
