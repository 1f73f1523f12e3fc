#include "ops/resampling/filters.h"

#include <array>

#include "core/dtypes.h"

namespace litevm::resampling {
namespace {

// Rounds down into [0, last]. An absurd scale can make the position infinite or NaN.
int64_t floor_within(double position, int64_t last) {
  if (position >= static_cast<double>(last)) return last;
  return position > 0 ? static_cast<int64_t>(position) : 0;
}

// The distance in the input between two outputs.
template <class T>
T step_of(const Axis& axis) {
  if (axis.align_corners) {
    return axis.outputs > 1 ? static_cast<T>(axis.inputs - 1) / static_cast<T>(axis.outputs - 1)
                            : 0;
  }
  return axis.scale > 0 ? static_cast<T>(1 / axis.scale)
                        : static_cast<T>(axis.inputs) / static_cast<T>(axis.outputs);
}

template <class T>
T source_of(const Axis& axis, int64_t position) {
  const T step = step_of<T>(axis);
  if (axis.align_corners) return step * static_cast<T>(position);
  return std::fma(step, static_cast<T>(position) + T{0.5}, T{-0.5});
}

// Each of these fills one row of the tables, and returns how many taps it has.

template <class T>
int64_t linear_row(const Axis& axis, int64_t position, int64_t* indices, T* weights) {
  const T source = source_of<T>(axis, position);
  indices[0] = floor_within(static_cast<float>(source), axis.inputs - 1);
  indices[1] = std::min(indices[0] + 1, axis.inputs - 1);
  weights[1] = std::clamp<T>(source - static_cast<T>(indices[0]), 0, 1);
  weights[0] = 1 - weights[1];
  return 2;
}

template <class T>
int64_t cubic_row(const Axis& axis, int64_t position, int64_t* indices, T* weights) {
  const T source = source_of<T>(axis, position);
  const int64_t left = source < 0 ? -1 : floor_within(static_cast<float>(source), axis.inputs - 1);
  const T fraction = std::clamp<T>(source - static_cast<T>(left), 0, 1);
  const std::array<T, 4> distances{fraction + 1, fraction, 1 - fraction, (1 - fraction) + 1};
  for (int64_t tap = 0; tap < 4; ++tap) {
    indices[tap] = std::clamp<int64_t>(left + tap - 1, 0, axis.inputs - 1);
    weights[tap] = cubic<T>(distances[tap], -0.75);
  }
  return 4;
}

// How far a filter reaches at its natural size.
int radius_of(Mode mode) {
  return mode == Mode::Cubic || mode == Mode::SmoothCubic ? 2 : 1;
}

// When shrinking, the filter widens to cover every input.
template <class T>
T stretch_of(const Axis& axis) {
  return std::max<T>(step_of<T>(axis), 1);
}

template <class T>
int64_t antialiased_row(Mode mode, const Axis& axis, int64_t position, int64_t width,
                        int64_t* indices, T* weights) {
  const auto radius = static_cast<T>(radius_of(mode));
  const T reach = radius * stretch_of<T>(axis);
  const T squeeze = 1 / stretch_of<T>(axis);
  const auto centre = static_cast<T>(step_of<T>(axis) * (static_cast<double>(position) + 0.5));
  const int64_t begin = floor_within(centre - reach + 0.5, axis.inputs);
  const int64_t end = floor_within(centre + reach + 0.5, axis.inputs);
  const int64_t count = std::clamp<int64_t>(end - begin, 0, width);
  T total = 0;
  for (int64_t tap = 0; tap < count; ++tap) {
    indices[tap] = begin + tap;
    const T offset = static_cast<T>(begin + tap) - centre;
    const T distance = std::min(std::fabs(static_cast<T>((offset + 0.5) * squeeze)), radius);
    weights[tap] = mode == Mode::SmoothLinear ? 1 - distance : cubic<T>(distance, -0.5);
    total += weights[tap];
  }
  for (int64_t tap = 0; tap < count && total != 0; ++tap) weights[tap] /= total;
  return count;
}

template <class T>
Taps make_taps(const Context& context, Mode mode, const Axis& axis) {
  int64_t width = int64_t{2} * radius_of(mode);
  if (is_antialiased(mode)) {
    const double reach = std::ceil(static_cast<T>(radius_of(mode)) * stretch_of<T>(axis));
    width = floor_within(2 * reach + 1, axis.inputs);
  }
  Taps taps{context.empty({axis.outputs}, DType::Int64),
            context.empty({axis.outputs, width}, DType::Int64),
            context.empty({axis.outputs, width}, dtype_of<T>())};
  auto* const counts = taps.counts.data<int64_t>();
  auto* indices = taps.indices.data<int64_t>();
  T* weights = taps.weights.data<T>();
  for (int64_t i = 0; i < axis.outputs; ++i, indices += width, weights += width) {
    if (is_antialiased(mode)) {
      counts[i] = antialiased_row(mode, axis, i, width, indices, weights);
    } else {
      counts[i] = (mode == Mode::Linear ? linear_row<T> : cubic_row<T>)(axis, i, indices, weights);
    }
  }
  return taps;
}

// For bytes, PyTorch merges the taps that an edge sends to one input, and rounds the weights to the
// finest fixed point that fits int16. Sums of such weights are exact in float64.
Taps to_fixed_point(Taps taps) {
  constexpr int kMostBits = 22;
  const int64_t width = taps.indices.size(1);
  const std::span counts(taps.counts.data<int64_t>(), static_cast<size_t>(taps.counts.numel()));
  auto* indices = taps.indices.data<int64_t>();
  auto* weights = taps.weights.data<double>();
  double largest = 0;
  for (int64_t& count : counts) {
    int64_t kept = 0;
    for (int64_t tap = 0; tap < count; ++tap) {
      if (kept > 0 && indices[kept - 1] == indices[tap]) {
        weights[kept - 1] += weights[tap];
      } else {
        indices[kept] = indices[tap];
        weights[kept++] = weights[tap];
      }
      largest = std::max(largest, weights[kept - 1]);
    }
    count = kept;
    indices += width;
    weights += width;
  }
  int bits = 0;
  while (bits < kMostBits && std::round(std::ldexp(largest, bits + 1)) <= INT16_MAX) ++bits;
  weights = taps.weights.data<double>();
  for (const int64_t count : counts) {
    for (int64_t tap = 0; tap < count; ++tap) {
      weights[tap] = std::ldexp(std::round(std::ldexp(weights[tap], bits)), -bits);
    }
    weights += width;
  }
  return taps;
}

template <class T>
int64_t nearest_in(Mode mode, const Axis& axis, int64_t position) {
  const double source = mode == Mode::Nearest ? step_of<T>(axis) * static_cast<T>(position)
                                              : source_of<T>(axis, position) + 0.5;
  return floor_within(static_cast<float>(source), axis.inputs - 1);
}

}  // namespace

int64_t nearest_element(Mode mode, const Axis& axis, int64_t position, DType dtype) {
  return (dtype == DType::Float64 ? nearest_in<double> : nearest_in<float>)(mode, axis, position);
}

int64_t nearest_pixel(Mode mode, const Axis& axis, int64_t position) {
  if (mode == Mode::NearestExact) {
    const double source = (static_cast<double>(position) + 0.5) * step_of<float>(axis);
    return floor_within(static_cast<float>(source), axis.inputs - 1);
  }
  if (axis.outputs == axis.inputs) return position;
  if (axis.outputs - axis.inputs == axis.inputs) return position / 2;
  return nearest_in<float>(mode, axis, position);
}

std::optional<Taps> filter_taps(const Context& context, Mode mode, const Axis& axis, DType dtype) {
  const bool is_bytes = dtype == DType::UInt8;
  // Only the plain cubic filter on floats heeds a scale that leaves the size unchanged.
  if (axis.outputs == axis.inputs && (mode != Mode::Cubic || is_bytes)) return std::nullopt;
  if (is_bytes) return to_fixed_point(make_taps<double>(context, mode, axis));
  return (dtype == DType::Float64 ? make_taps<double> : make_taps<float>)(context, mode, axis);
}

}  // namespace litevm::resampling
