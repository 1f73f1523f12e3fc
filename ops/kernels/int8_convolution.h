// Convolution of bytes with int8 weights, in up to three dimensions, channels-last.
//
// Sums are exact in int32, so every target gives the same bits. A matrix product is the case of one
// tap. No size may be zero.
#pragma once

#include <array>

#include "core/context.h"
#include "ops/kernels/window.h"

namespace litevm::kernels {

struct Int8FilterShape {
  int64_t groups = 1;
  int64_t outputs = 1;  // Of each group.
  int64_t inputs = 1;   // Of each group.
  int64_t taps = 1;
  bool is_transposed = false;
  int64_t row_taps = 1;  // The window's width.

  int64_t depth() const { return taps * inputs; }
  int64_t output_channels() const { return groups * outputs; }
  bool is_depthwise() const { return groups > 1 && outputs == 1 && inputs == 1 && !is_transposed; }
};

// How the products are made. The results do not depend on it.
enum class Int8Method : uint8_t {
  Pairs,     // Two int16 at a time. It suits every CPU and filter.
  Quads,     // Four bytes at a time, with VNNI or SDOT. The weights' zero points must be zero.
  Winograd,  // F(2x2, 3x3) in pairs; see int8_winograd.h.
};

// Whether this CPU can use Int8Method::Quads on `target`. The portable target always can.
bool multiplies_quads(SimdTarget target);

// [output channel][tap][input of the group], or if `taps_adjoin`, [output channel][input][tap].
struct Int8Weights {
  const int8_t* data = nullptr;
  const int32_t* zero_points = nullptr;  // An int8 for each channel. Null if all are zero.
  bool taps_adjoin = false;
};

// Weights less their zero points, in the order in which a kernel reads them.
struct PackedInt8Filter {
  SimdTarget target = SimdTarget::Portable;  // The only one that can use it.
  Int8FilterShape shape;
  Int8Method method = Int8Method::Pairs;
  bool is_wide = false;  // Whether they are int16, as a zero point may force them to be.
  Ref<Storage> weights;
  Ref<Storage> totals;  // The int32 sum of each channel's weights, where a kernel needs it.
};

PackedInt8Filter pack_int8_filter(const Context& context, const Int8FilterShape& shape,
                                  const Int8Weights& weights, Int8Method method);

// A dense batch of channels-last volumes, and where the windows lie on it.
struct Int8Input {
  const uint8_t* data = nullptr;
  int32_t zero_point = 0;
  int64_t batch = 1;
  std::array<Axis, 3> axes{};  // Depth, height and width.

  int64_t input_pixels() const { return batch * axes[0].input * axes[1].input * axes[2].input; }
  int64_t output_pixels() const { return batch * axes[0].output * axes[1].output * axes[2].output; }
};

// What becomes of the sums. The arrays have a value for each output channel, and scales are finite.
struct Int8Output {
  const float* scales = nullptr;

  // Either clamp(round(float(sum + bias) * scale) + zero point, low, 255), with halves to even,
  uint8_t* bytes = nullptr;
  const int32_t* bias = nullptr;
  int32_t zero_point = 0;
  int32_t low = 0;

  // or, unless the filter is depthwise, float(sum) * scale + real bias, cut at zero if `rectifies`.
  float* reals = nullptr;
  const float* real_bias = nullptr;
  bool rectifies = false;
  float factor = 1;  // Each scale is first multiplied by this.
};

// The quickest method that suits the arguments.
Int8Method choose_int8_method(SimdTarget target, const Int8FilterShape& shape, bool has_zero_points,
                              const Int8Input& input, const Int8Output& output);

void convolve_int8(const Context& context, const PackedInt8Filter& filter, const Int8Input& input,
                   const Int8Output& output);

}  // namespace litevm::kernels
