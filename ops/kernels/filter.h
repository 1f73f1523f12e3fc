// The weights of a float32 convolution, as a model holds them and as the kernels read them.
#pragma once

#include <array>

#include "core/context.h"
#include "core/epilogue.h"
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
  int64_t weight_count() const { return output_channels() * inputs * taps(); }
  // Each output reads one channel, and too few read the same one to fill a vector.
  bool is_depthwise() const { return groups > 1 && inputs == 1 && outputs < 8; }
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

// How a filter is packed, which decides the algorithm.
enum class Packing : uint8_t {
  Direct,     // For each group, the panels of gemm.h, each [tap][input][column].
  Winograd,   // Panels of [input][tap][column].
  Depthwise,  // [tap][input of a group][channel].
};

// Writes the output channels `channels` as one panel, padded with zeros to `width`.
void pack_panel(const Filter& filter, Range channels, int64_t width, float* panel,
                Packing packing = Packing::Direct);

struct PackedFilter {
  SimdTarget target = SimdTarget::Portable;  // The only one that can use it.
  FilterShape shape;
  Packing packing = Packing::Direct;
  Ref<Storage> memory;
  const float* weights = nullptr;
  const float* bias = nullptr;  // Padded like the panels.
};

PackedFilter pack_filter(const Context& context, const Filter& filter, Packing packing,
                         Lifetime lifetime);

// A copy of a filter that is packed for Winograd. It borrows the bias.
PackedFilter repacked_for_direct(const Context& context, const PackedFilter& filter);

}  // namespace litevm::kernels
