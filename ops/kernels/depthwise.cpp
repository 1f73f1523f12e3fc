#include "ops/kernels/depthwise.h"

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

constexpr int64_t kTallestFixed = 7;

// One output line, and the rows of the filter that reach the image from it.
struct Row {
  Axis x;
  int64_t channels;
  const Lines* image;
  int64_t first_line;  // That is read.
  int64_t line_step;
  const float* weights;  // The first filter row that is read.
  int64_t filter_rows;
  const float* bias;
  Output output;

  const float* line(int64_t y) const { return (*image)[first_line + y * line_step]; }
};

using RowLines = std::array<const float*, kTallestFixed>;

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
HWY_INLINE void add_fixed(Vector (&sums)[kPixels], const float* input, int64_t at,
                          int64_t pixel_stride, const float* weights, int64_t channels,
                          uint32_t present) {
  const Floats d;
  Vector weight[Width];
  LITEVM_UNROLLED for (int k = 0; k < Width; ++k) weight[k] = hn::LoadU(d, weights + k * channels);
  LITEVM_UNROLLED for (int column = 0; column < (kPixels - 1) * Stride + Width; ++column) {
    Vector value = hn::Zero(d);
    if (IsInterior || HWY_LIKELY((present >> column & 1U) != 0)) value = hn::LoadU(d, input + at);
    at += pixel_stride;
    LITEVM_UNROLLED for (int p = 0; p < kPixels; ++p) {
      const int k = column - p * Stride;
      if (k >= 0 && k < Width) sums[p] = hn::MulAdd(value, weight[k], sums[p]);
    }
  }
}

// Bit i of `present` says that column i of those that the pixels read is inside the image.
template <int Width, int Stride, bool IsInterior>
HWY_NOINLINE void convolve_pixels(const Row& shared, const RowLines& lines, int64_t pixel,
                                  uint32_t present) {
  const Floats d;
  const Row row = shared;  // A copy, which the stores cannot alias.
  const int64_t count = IsInterior ? kPixels : row.x.output - pixel;
  const int64_t pixel_stride = row.image->pixel_stride;
  const int64_t first = row.x.source(pixel) * pixel_stride;
  for (int64_t next = 0; next < row.channels; next += kLanes) {
    const int64_t channel = vector_start(next, row.channels);
    Vector sums[kPixels];
    LITEVM_UNROLLED for (Vector& sum : sums) sum = hn::LoadU(d, row.bias + channel);
    for (int64_t y = 0; y < row.filter_rows; ++y) {
      add_fixed<Width, Stride, IsInterior>(sums, lines[y] + channel, first, pixel_stride,
                                           row.weights + y * Width * row.channels + channel,
                                           row.channels, present);
    }
    store_pixels(d, sums, count, row.output, pixel * row.channels + channel, row.channels);
  }
}

template <int Width, int Stride>
void convolve_fixed(const Row& row) {
  constexpr int64_t kColumns = (kPixels - 1) * Stride + Width;
  RowLines lines{};
  for (int64_t y = 0; y < row.filter_rows; ++y) lines[y] = row.line(y);
  for (int64_t pixel = 0; pixel < row.x.output; pixel += kPixels) {
    const int64_t first = row.x.source(pixel);
    const int64_t begin = std::clamp<int64_t>(-first, 0, kColumns);
    const int64_t end = std::clamp<int64_t>(row.x.input - first, begin, kColumns);
    if (end - begin == kColumns) {
      convolve_pixels<Width, Stride, true>(row, lines, pixel, 0);
    } else {
      convolve_pixels<Width, Stride, false>(row, lines, pixel, (1U << end) - (1U << begin));
    }
  }
}

template <class D>
void convolve_any(const Row& row) {
  const D d;
  const Axis x = row.x;
  const int64_t pixel_stride = row.image->pixel_stride;
  for (int64_t pixel = 0; pixel < x.output; pixel += kPixels) {
    for (int64_t next = 0; next < row.channels; next += kLanesOf<D>) {
      const int64_t channel = vector_start<D>(next, row.channels);
      hn::Vec<D> sums[kPixels];
      LITEVM_UNROLLED for (auto& sum : sums) sum = hn::LoadU(d, row.bias + channel);
      for (int64_t y = 0; y < row.filter_rows; ++y) {
        const float* input = row.line(y) + channel;
        for (int64_t k = 0; k < x.kernel; ++k) {
          const auto weight =
              hn::LoadU(d, row.weights + (y * x.kernel + k) * row.channels + channel);
          LITEVM_UNROLLED for (int p = 0; p < kPixels; ++p) {
            const int64_t column = x.source(pixel + p, k);
            if (x.contains(column))
              sums[p] = hn::MulAdd(hn::LoadU(d, input + column * pixel_stride), weight, sums[p]);
          }
        }
      }
      store_pixels(d, sums, x.output - pixel, row.output, pixel * row.channels + channel,
                   row.channels);
    }
  }
}

using RowKernel = void (*)(const Row&);

RowKernel row_kernel(const Windows& windows, int64_t channels) {
  const Axis& x = windows.x;
  if (channels < kLanes) {
    using Four = hn::CappedTag<float, 4>;
    return channels >= kLanesOf<Four> ? convolve_any<Four> : convolve_any<OneFloat>;
  }
  if constexpr (kLanes > 1) {
    if (x.dilation == 1 && x.stride <= 2 && windows.y.kernel <= kTallestFixed) {
      if (x.kernel == 3) return x.stride == 1 ? convolve_fixed<3, 1> : convolve_fixed<3, 2>;
      if (x.kernel == 5) return x.stride == 1 ? convolve_fixed<5, 1> : convolve_fixed<5, 2>;
      if (x.kernel == 7 && x.stride == 1) return convolve_fixed<7, 1>;
    }
  }
  return convolve_any<Floats>;
}

void convolve_rows(const PackedFilter& filter, const Windows& windows, const Lines& input,
                   Range lines, const Output& output) {
  const auto& [batch, y, x] = windows;
  const int64_t channels = filter.shape.output_channels();
  const RowKernel kernel = row_kernel(windows, channels);
  for (int64_t line = lines.begin; line < lines.end; ++line) {
    const int64_t image = quotient(line, y.output);
    const int64_t at = line - image * y.output;
    const Range taps = y.taps(at);
    const Output place = output + (line - lines.begin) * x.output * channels;
    kernel({.x = x,
            .channels = channels,
            .image = &input,
            .first_line = image * y.input + y.source(at, taps.begin),
            .line_step = y.dilation,
            .weights = filter.weights + (taps.size() > 0 ? taps.begin * x.kernel * channels : 0),
            .filter_rows = taps.size(),
            .bias = filter.bias,
            .output = place.before_curve()});
    apply_curve(filter.target, place, x.output, channels, channels);
  }
}

}  // namespace
}  // namespace litevm::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace litevm::kernels {

void convolve_depthwise_lines(const PackedFilter& filter, const Windows& windows,
                              const Lines& input, Range lines, const Output& output) {
  LITEVM_DISPATCH(filter.target, convolve_rows)(filter, windows, input, lines, output);
}

void convolve_depthwise(const Context& context, const PackedFilter& filter, const Windows& windows,
                        Images input, const Output& output) {
  const int64_t groups = filter.shape.groups;
  const int64_t copies = filter.shape.outputs;
  const int64_t channels = groups * copies;
  Lines image = lines_of(input, groups, windows.x.input);
  // A channel that has several filters is repeated for each.
  std::optional<Scratch<float>> repeated;
  if (copies > 1) {
    repeated.emplace(context, checked_mul(windows.input_pixels(), channels));
    parallel_rows(context, windows.input_pixels(), channels, [&](Range pixels) {
      for (int64_t pixel = pixels.begin; pixel < pixels.end; ++pixel) {
        const float* from = image.data + pixel * image.pixel_stride;
        for (int64_t copy = 0; copy < copies; ++copy) {
          float* to = repeated->get() + pixel * channels + copy;
          for (int64_t group = 0; group < groups; ++group) to[group * copies] = from[group];
        }
      }
    });
    image = lines_of({repeated->get()}, channels, windows.x.input);
  }
  const int64_t length = windows.x.output * channels;
  parallel_rows(context, windows.batch * windows.y.output, length, [&](Range lines) {
    for (int64_t line = lines.begin; line < lines.end; ++line) {
      context.check_deadline();
      convolve_depthwise_lines(filter, windows, image, {line, line + 1}, output + line * length);
    }
  });
}

}  // namespace litevm::kernels
#endif
