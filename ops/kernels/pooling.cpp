// Every pooling here is separable: a window's rows are combined into one, and then its columns.

#include "ops/kernels/pooling.h"

#include "ops/kernels/parallel.h"
#include "ops/kernels/scratch.h"

#include "ops/kernels/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/kernels/pooling.cpp"
#include <hwy/foreach_target.h>

#include "ops/kernels/cover-inl.h"

HWY_BEFORE_NAMESPACE();
namespace litevm::kernels::HWY_NAMESPACE {
namespace {

// `count` lines, `step` floats apart, that become one.
struct Lines {
  const float* first;
  int64_t count;
  int64_t step;
  float divisor;
};

struct Maximum {
  static constexpr float kOfNothing = -std::numeric_limits<float>::infinity();

  template <int Vectors, class D>
  static HWY_INLINE void reduce(D d, const Lines& lines, int64_t at, float* to) {
    hn::Vec<D> best[Vectors];
    hn::Mask<D> nans[Vectors];  // Apart, because targets disagree about the maximum of a NaN.
    LITEVM_UNROLLED for (int v = 0; v < Vectors; ++v) {
      best[v] = hn::LoadU(d, lines.first + at + v * kLanesOf<D>);
      nans[v] = hn::IsNaN(best[v]);
    }
    for (int64_t line = 1; line < lines.count; ++line) {
      LITEVM_UNROLLED for (int v = 0; v < Vectors; ++v) {
        const auto value = hn::LoadU(d, lines.first + line * lines.step + at + v * kLanesOf<D>);
        best[v] = hn::Max(best[v], value);
        nans[v] = hn::Or(nans[v], hn::IsNaN(value));
      }
    }
    LITEVM_UNROLLED for (int v = 0; v < Vectors; ++v) {
      hn::StoreU(hn::Or(best[v], hn::VecFromMask(d, nans[v])), d, to + at + v * kLanesOf<D>);
    }
  }
};

struct Average {
  static constexpr float kOfNothing = 0;

  template <int Vectors, class D>
  static HWY_INLINE void reduce(D d, const Lines& lines, int64_t at, float* to) {
    // Summing short stretches first keeps the rounding error of a large window small.
    constexpr int64_t kStretch = 256;
    hn::Vec<D> total[Vectors];
    LITEVM_UNROLLED for (auto& sum : total) sum = hn::Zero(d);
    for (int64_t first = 0; first < lines.count; first += kStretch) {
      hn::Vec<D> sums[Vectors];
      LITEVM_UNROLLED for (auto& sum : sums) sum = hn::Zero(d);
      for (int64_t line = first; line < std::min(first + kStretch, lines.count); ++line) {
        const float* from = lines.first + line * lines.step + at;
        LITEVM_UNROLLED for (int v = 0; v < Vectors; ++v) {
          sums[v] = hn::Add(sums[v], hn::LoadU(d, from + v * kLanesOf<D>));
        }
      }
      LITEVM_UNROLLED for (int v = 0; v < Vectors; ++v) total[v] = hn::Add(total[v], sums[v]);
    }
    LITEVM_UNROLLED for (int v = 0; v < Vectors; ++v) {
      if (lines.divisor != 1) total[v] = hn::Div(total[v], hn::Set(d, lines.divisor));
      hn::StoreU(total[v], d, to + at + v * kLanesOf<D>);
    }
  }
};

// Gives to[0, length). The lines are passed by value, so that no store can be taken to change them.
template <class Pool>
HWY_INLINE void combine(const Lines lines, int64_t length, float* to) {
  constexpr int kVectors = 4;
  if (lines.count <= 0) {
    std::fill_n(to, length, Pool::kOfNothing);
    return;
  }
  int64_t done = 0;
  for (; done + kVectors * kLanes <= length; done += kVectors * kLanes)
    Pool::template reduce<kVectors>(Floats(), lines, done, to);
  cover(done, length,
        [&](auto d, int64_t at) HWY_ATTR { Pool::template reduce<1>(d, lines, at, to); });
}

// Positions are `spacing` floats apart.
HWY_INLINE Lines lines_of(const float* data, const Reach& reach, int64_t spacing, float divisor) {
  // A window that lies wholly in the padding starts nowhere, and a lone tap's step may be huge.
  return {reach.count > 0 ? data + reach.first * spacing : data, reach.count,
          reach.count > 1 ? reach.step * spacing : 0, divisor};
}

template <class Pool>
HWY_NOINLINE void combine_lines(const float* data, const Reach& reach, int64_t length,
                                float divisor, float* to) {
  combine<Pool>(lines_of(data, reach, length, divisor), length, to);
}

// One row of results. `merged` has room for a row of the input.
template <class Pool>
void pool_row(const Context& context, const float* image, const Reach& rows,
              std::span<const Reach> columns, const Pooling& pooling, int64_t width,
              int64_t channels, float* merged, float* to) {
  combine_lines<Pool>(image, rows, width * channels, 1, merged);
  for (const Reach& reach : columns) {
    constexpr int64_t kWideWindow = 64;
    if (reach.count > kWideWindow) context.check_deadline();
    const auto divisor = pooling.divisor ? static_cast<float>(*pooling.divisor)
                                         : static_cast<float>(rows.weight * reach.weight);
    combine<Pool>(lines_of(merged, reach, channels, divisor), channels, to);
    to += channels;
  }
}

constexpr auto kMaximumRow = pool_row<Maximum>;
constexpr auto kAverageRow = pool_row<Average>;
constexpr auto kAverageLines = combine_lines<Average>;

}  // namespace
}  // namespace litevm::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace litevm::kernels {
namespace {

// Sums groups of pixels, then groups of those sums, and so on. That reads memory in order, shares
// one image between threads, and rounds the same way however many there are.
void average_images(const Context& context, int64_t batch, int64_t pixels, int64_t channels,
                    const float* input, float* output) {
  constexpr int64_t kGroup = 64;
  const auto average = *LITEVM_DISPATCH(context.simd(), kAverageLines);
  const Scratch<float> partial(context, batch * divide_up(pixels, kGroup) * channels, 2);
  for (int64_t count = pixels, level = 0;; ++level) {
    const int64_t groups = divide_up(count, kGroup);
    float* sums = groups == 1 ? output : partial.get(level % 2);
    const float divisor = groups == 1 ? static_cast<float>(pixels) : 1;
    parallel_rows(context, batch * groups, std::min(count, kGroup) * channels, [&](Range part) {
      for (int64_t index = part.begin; index < part.end; ++index) {
        const int64_t first = index % groups * kGroup;
        const Reach group{index / groups * count + first, std::min(kGroup, count - first), 1, 1};
        average(input, group, channels, divisor, sums + index * channels);
      }
    });
    if (groups == 1) return;
    input = sums;
    count = groups;
  }
}

}  // namespace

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

void pool(const Context& context, const Windows& windows, const Pooling& pooling, int64_t channels,
          const float* input, float* output) {
  const Axis& y = windows.y;
  const Axis& x = windows.x;
  if (pooling.kind == Pooling::Kind::AdaptiveAverage && y.output == 1 && x.output == 1)
    return average_images(context, windows.batch, y.input * x.input, channels, input, output);

  const auto pool_row = pooling.kind == Pooling::Kind::Maximum
                            ? *LITEVM_DISPATCH(context.simd(), kMaximumRow)
                            : *LITEVM_DISPATCH(context.simd(), kAverageRow);
  const Scratch<Reach> table(context, x.output);
  const std::span<Reach> columns(table.get(), x.output);
  for (int64_t at = 0; at < x.output; ++at) columns[at] = reach_of(x, at, pooling);

  constexpr int64_t kFloatsPerTask = 1 << 13;
  const int64_t line = x.input * channels;
  const int64_t rows = windows.batch * y.output;
  const int64_t tasks = std::clamp<int64_t>(rows / divide_up(kFloatsPerTask, line), 1,
                                            4 * static_cast<int64_t>(context.thread_count()));
  const Scratch<float> merged(context, line, context.thread_count());
  context.parallel_for(tasks, [&](size_t task, size_t worker) {
    const Range part = even_part(rows, tasks, static_cast<int64_t>(task));
    for (int64_t row = part.begin; row < part.end; ++row) {
      context.check_deadline();
      pool_row(context, input + row / y.output * y.input * line,
               reach_of(y, row % y.output, pooling), columns, pooling, x.input, channels,
               merged.get(worker), output + row * x.output * channels);
    }
  });
}

}  // namespace litevm::kernels
#endif
