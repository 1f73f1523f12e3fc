#include "ops/nn/volumes.h"

#include "core/copy.h"
#include "core/dtypes.h"
#include "ops/kernels/parallel.h"
#include "ops/nn/images.h"

namespace litevm::nn {
namespace {

using kernels::Axis;
using kernels::Range;

template <class T, class Visit>
void for_each_value(const T* values, const Volume& volume, const Window& window,
                    const Visit& visit) {
  for_each_position(volume, window, [&](int64_t position) { visit(values[position]); });
}

template <class T>
T pool_window(const T* values, const Volume& volume, const Window& window, const Pooling& pooling) {
  if (pooling.kind == Pooling::Kind::Maximum) {
    using Limits = std::numeric_limits<T>;
    T best = Limits::has_infinity ? -Limits::infinity() : Limits::lowest();
    for_each_value(values, volume, window,
                   [&](T value) { best = std::isnan(value) ? value : std::max(best, value); });
    return best;
  }
  std::conditional_t<std::is_integral_v<T>, uint64_t, double> sum = 0;
  for_each_value(values, volume, window, [&](T value) { sum += value; });
  const double size = window[0].weight * window[1].weight * window[2].weight;
  if constexpr (std::is_integral_v<T>) {
    const int64_t divisor = pooling.divisor.value_or(convert<int64_t>(size));
    // The lowest integer divided by -1 would trap.
    return divisor == -1 ? static_cast<T>(-sum) : static_cast<T>(sum) / divisor;
  } else {
    return static_cast<T>(sum / (pooling.divisor ? static_cast<double>(*pooling.divisor) : size));
  }
}

template <class T>
requires kIsHalf<T> T pool_window(const T* values, const Volume& volume, const Window& window,
                                  const Pooling&) {
  const auto rounded = [](float value) { return static_cast<float>(T(value)); };
  float sum = 0;
  for_each_value(values, volume, window,
                 [&](T value) { sum = rounded(sum + static_cast<float>(value)); });
  for (const Reach& reach : window) sum = rounded(sum / rounded(static_cast<float>(reach.weight)));
  return T(sum);
}

template <class T>
void pool_all(const Context& context, const Tensor& input, const Volume& volume,
              const Pooling& pooling, const Tensor& result) {
  const Axis& z = volume[0];
  const Axis& y = volume[1];
  const Axis& x = volume[2];
  const T* from = input.data<T>();
  T* to = result.data<T>();
  kernels::parallel_rows(context, result.numel() / x.output, x.input, [&](Range rows) {
    for (int64_t row = rows.begin; row < rows.end; ++row) {
      const int64_t slice = row / y.output;
      const T* values = from + slice / z.output * z.input * y.input * x.input;
      Window window{reach_of(z, slice % z.output, pooling), reach_of(y, row % y.output, pooling)};
      for (int64_t at = 0; at < x.output; ++at) {
        context.check_deadline();
        window[2] = reach_of(x, at, pooling);
        to[row * x.output + at] = pool_window(values, volume, window, pooling);
      }
    }
  });
}

}  // namespace

int64_t count_windows(const Axis& axis, bool ceil_mode) {
  const int64_t extent = (axis.kernel - 1) * axis.dilation + 1;
  const int64_t room = checked_add(axis.input, 2 * axis.padding) - extent;
  if (!ceil_mode) return room < 0 ? 0 : room / axis.stride + 1;
  const int64_t count = kernels::divide_up(room, axis.stride) + 1;
  // The last window may not start in the padding on the far side.
  return checked_mul(count - 1, axis.stride) >= axis.input + axis.padding ? count - 1 : count;
}

Volume sliding_windows(const Tensor& self, size_t spatial, const Dims& kernel_size,
                       const Dims& stride, const Dims& padding, const Dims& dilation,
                       bool ceil_mode) {
  const Dims sizes = per_dimension("kernel_size", kernel_size, spatial, 1);
  const Dims strides = stride.empty() ? sizes : per_dimension("stride", stride, spatial, 1);
  const Dims paddings = per_dimension("padding", padding, spatial, 0);
  const Dims dilations = per_dimension("dilation", dilation, spatial, 1);
  check_rank(self, spatial);
  const IntSpan image = self.shape().last(spatial + 1);
  LITEVM_CHECK(count_elements(image) > 0, "only the batch may be empty, got input {}",
               self.shape());

  Volume volume;
  for (size_t i = 0; i < spatial; ++i) {
    LITEVM_CHECK(paddings[i] <= sizes[i] / 2,
                 "expected padding of at most half of kernel_size {}, got {}", sizes, paddings);
    Axis& axis = volume[volume.size() - spatial + i];
    axis = {image[1 + i], 0, sizes[i], strides[i], paddings[i], dilations[i]};
    axis.output = count_windows(axis, ceil_mode);
    LITEVM_CHECK(axis.output > 0,
                 "input {} is too small for kernel_size {} with dilation {} and padding {}",
                 self.shape(), sizes, dilations, paddings);
  }
  return volume;
}

Volume adaptive_windows(const Tensor& self, size_t spatial, const Dims& output_size) {
  LITEVM_CHECK(output_size.size() == spatial &&
                   *std::min_element(output_size.begin(), output_size.end()) >= 0,
               "expected output_size to be {} sizes, got {}", spatial, output_size);
  Volume volume;
  for (size_t i = 0; i < spatial; ++i) {
    Axis& axis = volume[volume.size() - spatial + i];
    axis = {.input = self.shape().last(spatial)[i], .output = output_size[i]};
    checked_mul(axis.input, axis.output);
  }
  return volume;
}

Dims pooled_shape(const Tensor& input, size_t spatial, const Volume& volume) {
  Dims shape = input.shape();
  for (size_t i = 1; i <= spatial; ++i) shape[shape.size() - i] = volume[volume.size() - i].output;
  return shape;
}

MemoryFormat volume_maxima_format(const Tensor& self) {
  if (self.rank() == 5) return suggest_format(self.shape(), self.strides());
  const Tensor batch = add_batch(self);
  const bool is_last = !batch.is_contiguous() && batch.is_contiguous(MemoryFormat::ChannelsLast3d);
  return is_last ? MemoryFormat::ChannelsLast3d : MemoryFormat::Contiguous;
}

Tensor pool_volumes(const Context& context, const Tensor& input, size_t spatial,
                    const Volume& volume, const Pooling& pooling, MemoryFormat format) {
  const DType dtype = pooling.widens_halves ? working_dtype(input.dtype()) : input.dtype();
  const Tensor result = context.empty(pooled_shape(input, spatial, volume), dtype);
  if (input.numel() == 0) {
    fill(context, result, is_floating(dtype) ? std::numeric_limits<double>::quiet_NaN() : 0.0);
  } else if (result.numel() > 0) {
    const Tensor dense = contiguous(context, input, dtype);
    dispatch(Elements<float, double, int64_t, Float16, BFloat16>(), dtype,
             [&]<class T>() { pool_all<T>(context, dense, volume, pooling, result); });
  }
  return contiguous(context, result, input.dtype(), format);
}

}  // namespace litevm::nn
