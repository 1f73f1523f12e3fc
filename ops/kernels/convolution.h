// Two-dimensional float32 convolution, with channels-last results.
//
// Choose an algorithm for the shapes, pack the filter for it once, then convolve any number of
// times. A matrix product is the 1x1 case. No size may be zero.
#pragma once

#include <array>

#include "core/context.h"
#include "ops/kernels/output.h"
#include "ops/kernels/window.h"

namespace litevm::kernels {

struct FilterShape {
  int64_t groups = 1;
  int64_t outputs = 1;  // Of each group.
  int64_t inputs = 1;   // Of each group.
  int64_t height = 1;
  int64_t width = 1;

  int64_t taps() const { return height * width; }
  int64_t input_channels() const { return groups * inputs; }
  int64_t output_channels() const { return groups * outputs; }
};

// Weights as a model holds them, and an affine map of each output channel to fold into them.
struct Filter {
  FilterShape shape;
  const float* weights = nullptr;
  std::array<int64_t, 4> strides{};  // For output channel, input channel, row and column.
  const float* bias = nullptr;       // Null: none.
  int64_t bias_stride = 1;
  const ChannelAffine* affine = nullptr;  // Null: none.

  double scale(int64_t channel) const { return affine != nullptr ? affine->scale[channel] : 1; }
  float folded_bias(int64_t channel) const {
    const double value = bias != nullptr ? bias[channel * bias_stride] : 0;
    return static_cast<float>(affine != nullptr ? value * scale(channel) + affine->shift[channel]
                                                : value);
  }
};

enum class Algorithm : uint8_t {
  Direct,     // Any filter.
  Depthwise,  // One input and one output in each group.
  Winograd2,  // F(2x2, 3x3), for one group with stride and dilation 1.
  Winograd4,  // F(4x4, 3x3), likewise.
};
constexpr size_t kAlgorithmCount = 4;

struct PackedFilter {
  SimdTarget target = SimdTarget::Portable;  // The only one that can use it.
  Algorithm algorithm = Algorithm::Direct;
  FilterShape shape;
  Ref<Storage> weights;
  Ref<Storage> bias;
};

// A dense batch of images, NHWC unless it is planar (NCHW).
struct Images {
  const float* data = nullptr;
  bool is_planar = false;
};

// `lifetime` is that of the packed filter: one that serves a single call must be quick to pack.
Algorithm choose_algorithm(const FilterShape& shape, const Windows& windows, Lifetime lifetime);

PackedFilter pack_filter(const Context& context, const Filter& filter, Algorithm algorithm,
                         Lifetime lifetime);

// Winograd's algorithms would smear an infinity or a NaN over its neighbours, so on meeting one
// they return false, and the caller must start again with Algorithm::Direct.
[[nodiscard]] bool convolve(const Context& context, const PackedFilter& filter,
                            const Windows& windows, Images input, const Output& output);

// A 1x1 filter of one group on one pixel. Each weight is read once, so packing would gain nothing.
// The filter's input channels must be adjacent in memory.
void convolve_pixel(const Context& context, const Filter& filter, const float* input,
                    const Output& output);

}  // namespace litevm::kernels
