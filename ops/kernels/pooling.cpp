#include "ops/kernels/pooling.h"

#include "ops/kernels/parallel.h"

#include "ops/kernels/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/kernels/pooling.cpp"
#include <hwy/foreach_target.h>

#include "ops/kernels/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace litevm::kernels::HWY_NAMESPACE {
namespace {

// The pixels behind one output. Strides count floats.
struct Patch {
  const float* first;
  int64_t height;
  int64_t width;
  int64_t row_stride;
  int64_t column_stride;
};

struct Maximum {
  static Patch patch(const Windows& windows, const float* image, int64_t channels, int64_t row,
                     int64_t column) {
    const auto& [batch, y, x] = windows;
    const Range rows = y.taps(row);
    const Range columns = x.taps(column);
    if (rows.size() <= 0 || columns.size() <= 0) return {image, 0, 0, 0, 0};
    const int64_t first = y.source(row, rows.begin) * x.input + x.source(column, columns.begin);
    return {image + first * channels, rows.size(), columns.size(),
            std::min(y.dilation, y.input) * x.input * channels,
            std::min(x.dilation, x.input) * channels};
  }

  template <int Vectors, class D>
  static HWY_INLINE void reduce(D d, const Patch& patch, int64_t channel, float* to) {
    hn::Vec<D> best[Vectors];
    hn::Vec<D> nans[Vectors];  // Apart, because targets disagree about the maximum of a NaN.
    LITEVM_UNROLLED for (int v = 0; v < Vectors; ++v) {
      best[v] = hn::Set(d, -std::numeric_limits<float>::infinity());
      nans[v] = hn::Zero(d);
    }
    for (int64_t y = 0; y < patch.height; ++y) {
      for (int64_t x = 0; x < patch.width; ++x) {
        const float* from = patch.first + y * patch.row_stride + x * patch.column_stride + channel;
        LITEVM_UNROLLED for (int v = 0; v < Vectors; ++v) {
          const auto value = hn::LoadU(d, from + v * kLanesOf<D>);
          best[v] = hn::Max(best[v], value);
          nans[v] = hn::Or(nans[v], hn::VecFromMask(d, hn::IsNaN(value)));
        }
      }
    }
    LITEVM_UNROLLED for (int v = 0; v < Vectors; ++v) {
      hn::StoreU(hn::Or(best[v], nans[v]), d, to + channel + v * kLanesOf<D>);
    }
  }
};

struct Average {
  static Patch patch(const Windows& windows, const float* image, int64_t channels, int64_t row,
                     int64_t column) {
    const Range rows = windows.y.share(row);
    const Range columns = windows.x.share(column);
    const int64_t line = windows.x.input * channels;
    return {image + rows.begin * line + columns.begin * channels, rows.size(), columns.size(), line,
            channels};
  }

  template <int Vectors, class D>
  static HWY_INLINE void reduce(D d, const Patch& patch, int64_t channel, float* to) {
    // Summing short stretches first keeps the rounding error of a large window small.
    constexpr int64_t kStretch = 256;
    hn::Vec<D> total[Vectors];
    LITEVM_UNROLLED for (auto& sum : total) sum = hn::Zero(d);
    for (int64_t y = 0; y < patch.height; ++y) {
      const float* row = patch.first + y * patch.row_stride + channel;
      for (int64_t first = 0; first < patch.width; first += kStretch) {
        hn::Vec<D> sums[Vectors];
        LITEVM_UNROLLED for (auto& sum : sums) sum = hn::Zero(d);
        for (int64_t x = first; x < std::min(first + kStretch, patch.width); ++x) {
          LITEVM_UNROLLED for (int v = 0; v < Vectors; ++v) {
            sums[v] =
                hn::Add(sums[v], hn::LoadU(d, row + x * patch.column_stride + v * kLanesOf<D>));
          }
        }
        LITEVM_UNROLLED for (int v = 0; v < Vectors; ++v) total[v] = hn::Add(total[v], sums[v]);
      }
    }
    const auto count = hn::Set(d, static_cast<float>(patch.height * patch.width));
    LITEVM_UNROLLED for (int v = 0; v < Vectors; ++v) {
      hn::StoreU(hn::Div(total[v], count), d, to + channel + v * kLanesOf<D>);
    }
  }
};

template <class Pool>
HWY_INLINE void pool_pixel(const Patch& patch, int64_t channels, float* to) {
  constexpr int kVectors = 4;
  int64_t channel = 0;
  if (channels < kLanes) {
    for (; channel < channels; ++channel) Pool::template reduce<1>(OneFloat(), patch, channel, to);
    return;
  }
  for (; channel + kVectors * kLanes <= channels; channel += kVectors * kLanes)
    Pool::template reduce<kVectors>(Floats(), patch, channel, to);
  for (; channel < channels; channel += kLanes)
    Pool::template reduce<1>(Floats(), patch, vector_start(channel, channels), to);
}

// `rows` counts output rows through the whole batch.
template <class Pool>
void pool_rows(const Windows& windows, int64_t channels, const float* input, float* output,
               Range rows) {
  const auto& [batch, y, x] = windows;
  for (int64_t row = rows.begin; row < rows.end; ++row) {
    const float* image = input + row / y.output * y.input * x.input * channels;
    const int64_t at = row % y.output;
    for (int64_t column = 0; column < x.output; ++column) {
      pool_pixel<Pool>(Pool::patch(windows, image, channels, at, column), channels,
                       output + (row * x.output + column) * channels);
    }
  }
}

constexpr auto kMaximumRows = pool_rows<Maximum>;
constexpr auto kAverageRows = pool_rows<Average>;

}  // namespace
}  // namespace litevm::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace litevm::kernels {

namespace {

using PoolRows = void (*)(const Windows&, int64_t, const float*, float*, Range);

void pool(const Context& context, PoolRows kernel, const Windows& windows, int64_t channels,
          const float* input, float* output) {
  parallel_rows(context, windows.batch * windows.y.output, windows.x.input * channels,
                [&](Range rows) { kernel(windows, channels, input, output, rows); });
}

}  // namespace

void max_pool(const Context& context, const Windows& windows, int64_t channels, const float* input,
              float* output) {
  pool(context, *LITEVM_DISPATCH(context.simd(), kMaximumRows), windows, channels, input, output);
}

void adaptive_average_pool(const Context& context, const Windows& windows, int64_t channels,
                           const float* input, float* output) {
  pool(context, *LITEVM_DISPATCH(context.simd(), kAverageRows), windows, channels, input, output);
}

}  // namespace litevm::kernels
#endif
