#include "ops/kernels/normalization.h"

#include <cmath>

#include "ops/kernels/parallel.h"

#include "ops/kernels/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/kernels/normalization.cpp"
#include <hwy/foreach_target.h>

#include "ops/kernels/vector-inl.h"

// The compiler vectorises the plain loops for each target.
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

struct Moments {
  double mean;    // Of x - centre.
  double square;  // The mean of its square.

  double variance() const { return square - mean * mean; }
};

HWY_INLINE float total_of(const Vector (&parts)[4]) {
  const Vector sum = hn::Add(hn::Add(parts[0], parts[1]), hn::Add(parts[2], parts[3]));
  return hn::GetLane(hn::SumOfLanes(Floats(), sum));
}

// In float32, but a stretch at a time, so that the error does not grow with the length.
HWY_INLINE Moments moments_about(const float* row, int64_t length, float centre) {
  constexpr int64_t kStretch = 128 * kLanes;
  const Floats d;
  const Vector middle = hn::Set(d, centre);
  const int64_t whole = length - length % kLanes;
  double sum = 0;
  double square = 0;
  for (int64_t at = 0; at < whole;) {
    Vector sums[4];
    Vector squares[4];
    LITEVM_UNROLLED for (int i = 0; i < 4; ++i) sums[i] = squares[i] = hn::Zero(d);
    const int64_t end = std::min(at + kStretch, whole);
    for (; at < end; at += 4 * kLanes) {
      LITEVM_UNROLLED for (int i = 0; i < 4; ++i) {
        if (at + i * kLanes >= end) break;
        const Vector x = hn::Sub(hn::LoadU(d, row + at + i * kLanes), middle);
        sums[i] = hn::Add(sums[i], x);
        squares[i] = hn::MulAdd(x, x, squares[i]);
      }
    }
    sum += total_of(sums);
    square += total_of(squares);
  }
  for (int64_t at = whole; at < length; ++at) {
    const double x = row[at] - centre;
    sum += x;
    square += x * x;
  }
  const double share = 1 / static_cast<double>(length);
  return {sum * share, square * share};
}

// The mean and the variance of a row, or else 0 and its mean square. One pass in float32 is enough
// unless the mean outweighs the spread, or the squares are near the ends of float32's range.
template <class T>
HWY_INLINE void measure_row(const T* row, int64_t length, bool centres, double& mean,
                            double& variance) {
  if constexpr (std::is_same_v<T, float>) {
    float centre = 0;
    for (int pass = 0; pass < 2; ++pass) {
      const Moments moments = moments_about(row, length, centre);
      if (!(moments.square > 1e-30 && moments.square < 1e30)) break;
      mean = centres ? centre + moments.mean : 0;
      variance = centres ? moments.variance() : moments.square;
      if (2 * variance >= moments.square) return;
      centre = static_cast<float>(mean);
    }
  }
  mean = centres ? row_moment<1>(row, length, 0) : 0;
  variance = row_moment<2>(row, length, mean);
}

template <class T>
void measure(const T* input, const ChannelLayout& layout, Range channels, double* HWY_RESTRICT mean,
             double* HWY_RESTRICT variance) {
  const auto [first, end] = channels;
  if (layout.inner > 1) {
    for (int64_t c = first; c < end; ++c)
      measure_row(input + c * layout.inner, layout.inner, true, mean[c], variance[c]);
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
  // Several rows are measured before any is scaled, so that their square roots overlap.
  constexpr int64_t kRowsAtOnce = 4;
  const int64_t length = layer.length;
  const T* HWY_RESTRICT weight = layer.weight;
  const T* HWY_RESTRICT bias = layer.bias;
  for (int64_t first = rows.begin; first < rows.end; first += kRowsAtOnce) {
    const int64_t count = std::min(kRowsAtOnce, rows.end - first);
    T centres[kRowsAtOnce];
    T scales[kRowsAtOnce];
    for (int64_t row = 0; row < count; ++row) {
      double mean = 0;
      double variance = 0;
      measure_row(layer.input + (first + row) * length, length, layer.centres, mean, variance);
      centres[row] = static_cast<T>(mean);
      scales[row] = static_cast<T>(1 / std::sqrt(variance + layer.eps));
    }
    for (int64_t row = 0; row < count; ++row) {
      const T* from = layer.input + (first + row) * length;
      T* to = layer.output + (first + row) * length;
      const T centre = centres[row];
      const T scale = scales[row];
      int64_t i = 0;
      if constexpr (std::is_same_v<T, float>) {
        const Floats d;
        for (; i + kLanes <= length; i += kLanes) {
          const Vector x =
              hn::Mul(hn::Sub(hn::LoadU(d, from + i), hn::Set(d, centre)), hn::Set(d, scale));
          hn::StoreU(hn::MulAdd(x, hn::LoadU(d, weight + i), hn::LoadU(d, bias + i)), d, to + i);
        }
      }
      for (; i < length; ++i) to[i] = (from[i] - centre) * scale * weight[i] + bias[i];
    }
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
