#include "ops/kernels/normalization.h"

#include <cmath>

#include "ops/kernels/parallel.h"

#include "ops/kernels/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/kernels/normalization.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

// The compiler vectorises these loops for each target.
HWY_BEFORE_NAMESPACE();
namespace litevm::kernels::HWY_NAMESPACE {
namespace {

template <int Power>
HWY_INLINE double raised(double x) {
  return Power == 1 ? x : x * x;
}

// The mean of (x - centre)^Power along a row.
template <int Power, class T>
HWY_INLINE double row_moment(const T* row, int64_t length, double centre) {
  constexpr int64_t kSums = 16;
  double sums[kSums] = {};
  int64_t at = 0;
  for (; at + kSums <= length; at += kSums) {
    for (int64_t i = 0; i < kSums; ++i) sums[i] += raised<Power>(row[at + i] - centre);
  }
  double total = 0;
  for (; at < length; ++at) total += raised<Power>(row[at] - centre);
  for (const double sum : sums) total += sum;
  return total / static_cast<double>(length);
}

template <class T>
void measure(const T* input, const ChannelLayout& layout, Range channels, double* HWY_RESTRICT mean,
             double* HWY_RESTRICT variance) {
  const auto [first, end] = channels;
  if (layout.inner > 1) {
    for (int64_t c = first; c < end; ++c) {
      mean[c] = row_moment<1>(input + c * layout.inner, layout.inner, 0);
      variance[c] = row_moment<2>(input + c * layout.inner, layout.inner, mean[c]);
    }
    return;
  }
  const int64_t step = layout.channels;
  const int64_t total = layout.outer * step;
  const auto count = static_cast<double>(layout.outer);
  for (int64_t c = first; c < end; ++c) mean[c] = variance[c] = 0;
  for (int64_t at = 0; at < total; at += step) {
    for (int64_t c = first; c < end; ++c) mean[c] += input[at + c];
  }
  for (int64_t c = first; c < end; ++c) mean[c] /= count;
  for (int64_t at = 0; at < total; at += step) {
    for (int64_t c = first; c < end; ++c) variance[c] += raised<2>(input[at + c] - mean[c]);
  }
  for (int64_t c = first; c < end; ++c) variance[c] /= count;
}

template <class T>
void normalize(const LayerNorm<T>& layer, Range rows) {
  const int64_t length = layer.length;
  for (int64_t row = rows.begin; row < rows.end; ++row) {
    const T* from = layer.input + row * length;
    T* HWY_RESTRICT to = layer.output + row * length;
    const double mean = layer.centres ? row_moment<1>(from, length, 0) : 0;
    const auto scale = static_cast<T>(1 / std::sqrt(row_moment<2>(from, length, mean) + layer.eps));
    const auto centre = static_cast<T>(mean);
    for (int64_t i = 0; i < length; ++i)
      to[i] = (from[i] - centre) * scale * layer.weight[i] + layer.bias[i];
  }
}

}  // namespace
}  // namespace litevm::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace litevm::kernels {

template <class T>
void channel_moments(const Context& context, const T* input, const ChannelLayout& layout,
                     double* mean, double* variance) {
  const auto kernel = LITEVM_DISPATCH(context.simd(), measure<T>);
  // Interleaved channels are shared out in blocks, to use whole cache lines.
  const int64_t block = layout.inner > 1 ? 1 : 32;
  parallel_rows(context, divide_up(layout.channels, block), block * layout.outer * layout.inner,
                [&](Range blocks) {
                  kernel(input, layout,
                         {blocks.begin * block, std::min(blocks.end * block, layout.channels)},
                         mean, variance);
                });
}

template <class T>
void layer_norm(const Context& context, const LayerNorm<T>& layer) {
  const auto kernel = LITEVM_DISPATCH(context.simd(), normalize<T>);
  parallel_rows(context, layer.rows, layer.length, [&](Range rows) { kernel(layer, rows); });
}

template void channel_moments(const Context&, const float*, const ChannelLayout&, double*, double*);
template void channel_moments(const Context&, const double*, const ChannelLayout&, double*,
                              double*);
template void layer_norm(const Context&, const LayerNorm<float>&);
template void layer_norm(const Context&, const LayerNorm<double>&);

}  // namespace litevm::kernels
#endif
