// Which inputs each interpolation mode reads along one dimension, and with what weights.
//
// Positions are rounded at the same steps as in PyTorch, since that decides which pixel is nearest.
#pragma once

#include <cmath>

#include "ops/resampling/separable.h"

namespace litevm::resampling {

enum class Mode : uint8_t { Nearest, NearestExact, Linear, Cubic, SmoothLinear, SmoothCubic };

constexpr bool is_nearest(Mode mode) {
  return mode == Mode::Nearest || mode == Mode::NearestExact;
}
constexpr bool is_antialiased(Mode mode) {
  return mode == Mode::SmoothLinear || mode == Mode::SmoothCubic;
}

struct Axis {
  int64_t inputs;
  int64_t outputs;
  double scale;  // Unless it is positive, the sizes give the scale.
  bool align_corners;
};

// Keys' cubic convolution kernel, for distances up to 2.
template <class T>
T cubic(T distance, T a) {
  if (distance <= 1)
    return std::fma(std::fma(a + 2, distance, -(a + 3)) * distance, distance, T{1});
  return std::fma(std::fma(std::fma(a, distance, -5 * a), distance, 8 * a), distance, -4 * a);
}

// PyTorch has two kernels for the nearest modes, one that copies elements and one that copies whole
// pixels, and they round differently.
int64_t nearest_element(Mode mode, const Axis& axis, int64_t position, DType dtype);
int64_t nearest_pixel(Mode mode, const Axis& axis, int64_t position);

// For the other modes. Nothing if the dimension stays as it is. `dtype` is float32, float64 or
// uint8.
std::optional<Taps> filter_taps(const Context& context, Mode mode, const Axis& axis, DType dtype);

}  // namespace litevm::resampling
