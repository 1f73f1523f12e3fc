#include "ops/kernels/convolution.h"

#include "ops/kernels/depthwise.h"
#include "ops/kernels/direct_convolution.h"
#include "ops/kernels/gemm.h"
#include "ops/kernels/scratch.h"
#include "ops/kernels/transpose.h"
#include "ops/kernels/winograd.h"

namespace litevm::kernels {
namespace {

bool suits_winograd(const Axis& axis) {
  return axis.kernel == 3 && axis.stride == 1 && axis.dilation == 1;
}

// Rough costs, in the time of one multiply-add of the matrix kernel.
constexpr double kFetchCost = 12;      // Of a packed weight that is not in cache.
constexpr double kPackCost = 40;       // Of making one.
constexpr double kTransformCost = 24;  // Of a value on its way into or out of Winograd's domain.

// Each of `tiles` takes a product for each of `points`.
double cost(const FilterShape& shape, int64_t points, int64_t tiles, Lifetime lifetime) {
  const double weights = static_cast<double>(points) * static_cast<double>(shape.inputs) *
                         static_cast<double>(shape.outputs);
  return weights *
         (static_cast<double>(tiles) + (lifetime == Lifetime::Call ? kPackCost : kFetchCost));
}

double winograd_cost(const FilterShape& shape, const Windows& windows, int64_t tile,
                     Lifetime lifetime) {
  const int64_t points = (tile + 2) * (tile + 2);
  const int64_t tiles =
      windows.batch * divide_up(windows.y.output, tile) * divide_up(windows.x.output, tile);
  return cost(shape, points, tiles, lifetime) +
         kTransformCost * static_cast<double>(points) * static_cast<double>(tiles) *
             static_cast<double>(shape.inputs + shape.outputs);
}

}  // namespace

Algorithm choose_algorithm(const FilterShape& shape, const Windows& windows, Lifetime lifetime) {
  if (shape.groups > 1)
    return shape.inputs == 1 && shape.outputs == 1 ? Algorithm::Depthwise : Algorithm::Direct;
  if (!suits_winograd(windows.y) || !suits_winograd(windows.x) || shape.inputs < kWinogradMinInputs)
    return Algorithm::Direct;
  const double direct = cost(shape, shape.taps(), windows.output_pixels(), lifetime);
  const double small = winograd_cost(shape, windows, 2, lifetime);
  const double large = winograd_cost(shape, windows, 4, lifetime);
  if (direct <= std::min(small, large)) return Algorithm::Direct;
  return small <= large ? Algorithm::Winograd2 : Algorithm::Winograd4;
}

PackedFilter pack_filter(const Context& context, const Filter& filter, Algorithm algorithm,
                         Lifetime lifetime) {
  if (algorithm == Algorithm::Direct) return pack_direct(context, filter, lifetime);
  if (algorithm == Algorithm::Depthwise) return pack_depthwise(context, filter, lifetime);
  return pack_winograd(context, filter, algorithm, lifetime);
}

bool convolve(const Context& context, const PackedFilter& filter, const Windows& windows,
              Images input, const Output& output) {
  if (filter.algorithm == Algorithm::Direct && is_shallow(filter.shape, windows)) {
    convolve_shallow(context, filter, windows, input, output);
    return true;
  }
  if (input.is_planar) {
    const int64_t channels = filter.shape.input_channels();
    const Scratch<float> pixels(context, windows.input_pixels() * channels);
    transpose(context, input.data, windows.batch, channels, windows.y.input * windows.x.input,
              pixels.get());
    return convolve(context, filter, windows, {pixels.get()}, output);
  }
  if (filter.algorithm == Algorithm::Direct) {
    convolve_direct(context, filter, windows, input.data, output);
  } else if (filter.algorithm == Algorithm::Depthwise) {
    convolve_depthwise(context, filter, windows, input.data, output);
  } else {
    return convolve_winograd(context, filter, windows, input.data, output);
  }
  return true;
}

void convolve_pixel(const Context& context, const Filter& filter, const float* input,
                    const Output& output) {
  constexpr int64_t kWeightsPerTask = 1 << 16;
  const int64_t length = filter.shape.inputs;
  const int64_t stride = filter.strides[0];
  const auto compute = [&](int64_t begin, int64_t end) {
    multiply_vector(context.simd(), filter.weights + begin * stride, end - begin, stride, input,
                    length, output.data + begin);
    for (int64_t i = begin; i < end; ++i) {
      float value = static_cast<float>(output.data[i] * filter.scale(i)) + filter.folded_bias(i);
      if (output.residual != nullptr) value += output.residual[i];
      output.data[i] = std::min(std::max(value, output.clamp.low), output.clamp.high);
    }
  };
  context.parallel_ranges(filter.shape.outputs, kWeightsPerTask / length, compute);
}

}  // namespace litevm::kernels
