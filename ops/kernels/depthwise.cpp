#include "ops/kernels/depthwise.h"

#include "ops/kernels/direct_convolution.h"
#include "ops/kernels/parallel.h"
#include "ops/kernels/scratch.h"

#include "ops/kernels/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/kernels/depthwise.cpp"
#include <hwy/foreach_target.h>

#include "ops/kernels/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace litevm::kernels::HWY_NAMESPACE {
namespace {

// The outputs along a row that are summed together, and so share the inputs and weights they load.
constexpr int kPixels = 7;

// One output row, and the rows of the filter that reach the image from it.
struct Row {
  Axis x;
  int64_t channels;
  const float* input;    // The first image row that is read.
  int64_t input_stride;  // To the next.
  const float* weights;  // The first filter row that is read.
  int64_t filter_rows;
  const float* bias;
  Output output;
};

template <class D>
HWY_INLINE void store_pixels(D d, hn::Vec<D> (&sums)[kPixels], int64_t count, const Output& output,
                             int64_t offset, int64_t channels) {
  if (HWY_UNLIKELY(output.residual != nullptr)) {
    LITEVM_UNROLLED for (int p = 0; p < kPixels; ++p) {
      if (p < count)
        sums[p] = hn::Add(sums[p], hn::LoadU(d, output.residual + offset + p * channels));
    }
  }
  const auto low = hn::Set(d, output.clamp.low);
  const auto high = hn::Set(d, output.clamp.high);
  float* to = output.data + offset;
  LITEVM_UNROLLED for (int p = 0; p < kPixels; ++p) {
    if (HWY_LIKELY(p < count)) hn::StoreU(clamp_lanes(sums[p], low, high), d, to + p * channels);
  }
}

// Adds one filter row. `input` and `weights` point at the channel.
template <int Width, int Stride, bool IsInterior>
HWY_INLINE void add_fixed(Vector (&sums)[kPixels], const float* input, const float* weights,
                          int64_t channels, int64_t first_column, uint32_t present) {
  const Floats d;
  Vector weight[Width];
  LITEVM_UNROLLED for (int k = 0; k < Width; ++k) weight[k] = hn::LoadU(d, weights + k * channels);
  int64_t at = first_column * channels;
  LITEVM_UNROLLED for (int column = 0; column < (kPixels - 1) * Stride + Width; ++column) {
    Vector value = hn::Zero(d);
    if (IsInterior || HWY_LIKELY((present >> column & 1U) != 0)) value = hn::LoadU(d, input + at);
    at += channels;
    LITEVM_UNROLLED for (int p = 0; p < kPixels; ++p) {
      const int k = column - p * Stride;
      if (k >= 0 && k < Width) sums[p] = hn::MulAdd(value, weight[k], sums[p]);
    }
  }
}

// Bit i of `present` says that column i of those that the pixels read is inside the image.
template <int Width, int Stride, bool IsInterior>
HWY_NOINLINE void convolve_pixels(const Row& shared, int64_t pixel, uint32_t present) {
  const Floats d;
  const Row row = shared;  // A copy, which the stores cannot alias.
  const int64_t count = IsInterior ? kPixels : row.x.output - pixel;
  for (int64_t next = 0; next < row.channels; next += kLanes) {
    const int64_t channel = vector_start(next, row.channels);
    Vector sums[kPixels];
    LITEVM_UNROLLED for (Vector& sum : sums) sum = hn::LoadU(d, row.bias + channel);
    for (int64_t y = 0; y < row.filter_rows; ++y) {
      add_fixed<Width, Stride, IsInterior>(sums, row.input + y * row.input_stride + channel,
                                           row.weights + y * Width * row.channels + channel,
                                           row.channels, row.x.source(pixel), present);
    }
    store_pixels(d, sums, count, row.output, pixel * row.channels + channel, row.channels);
  }
}

template <int Width, int Stride>
void convolve_fixed(const Row& row) {
  constexpr int64_t kColumns = (kPixels - 1) * Stride + Width;
  for (int64_t pixel = 0; pixel < row.x.output; pixel += kPixels) {
    const int64_t first = row.x.source(pixel);
    const int64_t begin = std::clamp<int64_t>(-first, 0, kColumns);
    const int64_t end = std::clamp<int64_t>(row.x.input - first, begin, kColumns);
    if (end - begin == kColumns) {
      convolve_pixels<Width, Stride, true>(row, pixel, 0);
    } else {
      convolve_pixels<Width, Stride, false>(row, pixel, (1U << end) - (1U << begin));
    }
  }
}

template <class D>
void convolve_any(const Row& row) {
  const D d;
  const Axis x = row.x;
  for (int64_t pixel = 0; pixel < x.output; pixel += kPixels) {
    for (int64_t next = 0; next < row.channels; next += kLanesOf<D>) {
      const int64_t channel = vector_start<D>(next, row.channels);
      hn::Vec<D> sums[kPixels];
      LITEVM_UNROLLED for (auto& sum : sums) sum = hn::LoadU(d, row.bias + channel);
      for (int64_t y = 0; y < row.filter_rows; ++y) {
        const float* input = row.input + y * row.input_stride + channel;
        for (int64_t k = 0; k < x.kernel; ++k) {
          const auto weight =
              hn::LoadU(d, row.weights + (y * x.kernel + k) * row.channels + channel);
          LITEVM_UNROLLED for (int p = 0; p < kPixels; ++p) {
            const int64_t column = x.source(pixel + p, k);
            if (x.contains(column))
              sums[p] = hn::MulAdd(hn::LoadU(d, input + column * row.channels), weight, sums[p]);
          }
        }
      }
      store_pixels(d, sums, x.output - pixel, row.output, pixel * row.channels + channel,
                   row.channels);
    }
  }
}

using RowKernel = void (*)(const Row&);

RowKernel row_kernel(const Axis& x, int64_t channels) {
  if (channels < kLanes) return convolve_any<OneFloat>;
  if constexpr (kLanes > 1) {
    if (x.dilation == 1 && x.stride <= 2) {
      if (x.kernel == 3) return x.stride == 1 ? convolve_fixed<3, 1> : convolve_fixed<3, 2>;
      if (x.kernel == 5) return x.stride == 1 ? convolve_fixed<5, 1> : convolve_fixed<5, 2>;
    }
  }
  return convolve_any<Floats>;
}

// `rows` counts output rows through the whole batch.
void convolve_rows(const PackedFilter& filter, const Windows& windows, const float* input,
                   const Output& output, Range rows) {
  const auto& [batch, y, x] = windows;
  const int64_t channels = filter.shape.groups;
  const RowKernel kernel = row_kernel(x, channels);
  const int64_t line = x.input * channels;
  for (int64_t row = rows.begin; row < rows.end; ++row) {
    const int64_t at = row % y.output;
    const Range taps = y.taps(at);
    Row job{.x = x,
            .channels = channels,
            .input = input,
            .input_stride = std::min(y.dilation, y.input) * line,
            .weights = filter.weights->as<float>(),
            .filter_rows = taps.size(),
            .bias = filter.bias->as<float>(),
            .output = output + row * x.output * channels};
    if (taps.size() > 0) {
      job.input += (row / y.output * y.input + y.source(at, taps.begin)) * line;
      job.weights += taps.begin * x.kernel * channels;
    }
    kernel(job);
  }
}

}  // namespace
}  // namespace litevm::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace litevm::kernels {

PackedFilter pack_depthwise(const Context& context, const Filter& filter, Lifetime lifetime) {
  const int64_t channels = filter.shape.groups;
  Ref<Storage> weights = allocate_floats(context, {filter.shape.taps(), channels}, lifetime);
  pack_panel(filter, {0, channels}, channels, weights->as<float>());
  return {context.simd(), Algorithm::Depthwise, filter.shape, weights,
          pack_bias(context, filter, 1, lifetime)};
}

void convolve_depthwise(const Context& context, const PackedFilter& filter, const Windows& windows,
                        const float* input, const Output& output) {
  const auto kernel = LITEVM_DISPATCH(context.simd(), convolve_rows);
  parallel_rows(context, windows.batch * windows.y.output, windows.x.output * filter.shape.groups,
                [&](Range rows) { kernel(filter, windows, input, output, rows); });
}

}  // namespace litevm::kernels
#endif
