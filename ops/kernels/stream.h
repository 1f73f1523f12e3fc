// Consecutive convolutions, computed a few lines at a time.
//
// What one layer hands to the next is kept in a ring of lines that stays in cache, and is never a
// whole image. That matters most in an inverted bottleneck, whose wide middle outgrows the cache.
#pragma once

#include <span>

#include "ops/kernels/convolution.h"

namespace litevm::kernels {

constexpr size_t kMaxStreamLayers = 3;

struct StreamLayer {
  const PackedFilter* filter = nullptr;
  Windows windows;
  Output output;  // Only the last layer's has data or a residual.
};

// Whether the weights stay in cache from one band of lines to the next, and the kernel reads its
// input in place.
inline bool can_stream(const FilterShape& shape) {
  constexpr int64_t kMostWeights = 24 << 10;
  return shape.weight_count() <= kMostWeights && (!shape.is_depthwise() || shape.outputs == 1);
}

// Whether the second layer should read the first through a ring.
bool is_worth_streaming(const Context& context, const FilterShape& first,
                        const Windows& first_windows, const FilterShape& second,
                        const Windows& second_windows);

// No filter is packed for Winograd.
void convolve_stream(const Context& context, std::span<const StreamLayer> layers, Images input);

}  // namespace litevm::kernels
