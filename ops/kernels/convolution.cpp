#include "ops/kernels/convolution.h"

#include "ops/kernels/depthwise.h"
#include "ops/kernels/direct_convolution.h"
#include "ops/kernels/dot_products.h"
#include "ops/kernels/winograd.h"

namespace litevm::kernels {
namespace {

bool suits_winograd(const Axis& axis) {
  return axis.kernel == 3 && axis.stride == 1 && axis.dilation == 1;
}

// Rough costs, in the time of one multiply-add of the matrix kernel.
constexpr double kWeightCost = 3;  // Of making a weight in Winograd's domain.
constexpr double kValueCost = 20;  // Of a value on its way into or out of it.

double cost_of_point(const FilterShape& shape) {
  const auto inputs = static_cast<double>(shape.inputs);
  const auto outputs = static_cast<double>(shape.outputs);
  return inputs * outputs + (inputs + outputs) * kValueCost;
}

double winograd_cost(const FilterShape& shape, const Windows& windows, int64_t tile) {
  const int64_t tiles =
      windows.batch * divide_up(windows.y.output, tile) * divide_up(windows.x.output, tile);
  return static_cast<double>((tile + 2) * (tile + 2)) *
         (cost_of_point(shape) * static_cast<double>(tiles) +
          static_cast<double>(shape.inputs * shape.outputs) * kWeightCost);
}

}  // namespace

Packing choose_packing(const FilterShape& shape, const Windows& windows) {
  if (suits_depthwise(shape, windows)) return Packing::Depthwise;
  // The 36 points of a tile stand for 16 pixels.
  const bool pays = 36 * cost_of_point(shape) < 16 * static_cast<double>(shape.weight_count());
  return shape.groups == 1 && suits_winograd(windows.y) && suits_winograd(windows.x) &&
                 shape.inputs >= kWinogradMinInputs && pays
             ? Packing::Winograd
             : Packing::Direct;
}

bool is_shallow(const FilterShape& shape, const Windows& windows) {
  constexpr int64_t kShallowInputs = 8;
  return shape.groups == 1 && shape.inputs <= kShallowInputs && shape.width > 1 &&
         windows.x.dilation == 1 && windows.x.padding < shape.width;
}

void convolve(const Context& context, const PackedFilter& filter, const Windows& windows,
              Images input, const Output& output) {
  if (filter.packing == Packing::Depthwise)
    return convolve_depthwise(context, filter, windows, input, output);
  if (filter.packing == Packing::Direct)
    return convolve_direct(context, filter, windows, input, output);
  const bool is_small =
      winograd_cost(filter.shape, windows, 2) <= winograd_cost(filter.shape, windows, 4);
  if (!convolve_winograd(context, filter, windows, is_small ? 2 : 4, input, output))
    convolve_direct(context, repacked_for_direct(context, filter), windows, input, output);
}

void convolve_pixel(const Context& context, const Filter& filter, const float* input,
                    const Output& output) {
  constexpr int64_t kWeightsPerTask = 1 << 15;
  const int64_t length = filter.shape.inputs;
  const int64_t outputs = filter.shape.outputs;
  const int64_t stride = filter.strides[0];
  const int64_t rows = round_up(divide_up(kWeightsPerTask, length), 8);
  const Output plain = output.before_curve();
  context.parallel_for(divide_up(outputs, rows), [&](size_t task, size_t) {
    const int64_t begin = static_cast<int64_t>(task) * rows;
    const int64_t end = std::min(begin + rows, outputs);
    multiply_vector(context.simd(), filter.weights + begin * stride, end - begin, stride, input,
                    length, output.data + begin);
    for (int64_t i = begin; i < end; ++i) {
      float value = static_cast<float>(plain.data[i] * filter.scale(i)) + filter.folded_bias(i);
      if (plain.residual != nullptr) value += plain.residual[i];
      plain.data[i] = std::min(std::max(value, plain.clamp.low), plain.clamp.high);
    }
    apply_curve(context.simd(), output + begin, 1, end - begin, 0);
  });
}

}  // namespace litevm::kernels
