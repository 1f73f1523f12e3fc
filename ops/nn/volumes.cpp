#include "ops/nn/volumes.h"

#include "core/copy.h"
#include "core/dtypes.h"
#include "ops/kernels/parallel.h"
#include "ops/nn/images.h"

namespace litevm::nn {
namespace {

using kernels::Axis;
using kernels::Range;

// The input positions that one window reads along one axis.
struct Reach {
  int64_t first;
  int64_t count;
  int64_t step;
  double weight;  // This axis's factor of an average's divisor.
};
using Window = std::array<Reach, 3>;

Reach reach_of(const Axis& axis, int64_t at, const Pooling& pooling) {
  if (pooling.kind == Pooling::Kind::AdaptiveAverage) {
    const Range share = axis.share(at);
    return {share.begin, share.size(), 1, static_cast<double>(share.size())};
  }
  const Range taps = axis.taps(at);
  // What ceil_mode adds beyond the padding never counts.
  const int64_t padded = std::min(axis.kernel, axis.input + axis.padding - axis.source(at));
  return {axis.source(at, taps.begin), taps.size(), axis.dilation,
          static_cast<double>(pooling.counts_padding ? padded : taps.size())};
}

template <class T, class Visit>
void for_each_value(const T* values, const Volume& volume, const Window& window,
                    const Visit& visit) {
  const auto& [z, y, x] = window;
  for (int64_t i = 0; i < z.count; ++i) {
    for (int64_t j = 0; j < y.count; ++j) {
      const int64_t row = (z.first + i * z.step) * volume[1].input + y.first + j * y.step;
      for (int64_t k = 0; k < x.count; ++k)
        visit(values[row * volume[2].input + x.first + k * x.step]);
    }
  }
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

Tensor pool_volumes(const Context& context, const Tensor& input, size_t spatial,
                    const Volume& volume, const Pooling& pooling, MemoryFormat format) {
  const DType dtype = pooling.widens_halves ? working_dtype(input.dtype()) : input.dtype();
  Dims shape = input.shape();
  for (size_t i = 1; i <= spatial; ++i) shape[shape.size() - i] = volume[volume.size() - i].output;
  const Tensor result = context.empty(shape, dtype);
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
