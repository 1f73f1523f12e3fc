#include "ops/kernels/depthwise.h"

#include <bit>
#include <optional>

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
  int64_t group;  // The channels that each output reads, a power of two.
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

// Each of these reads, for the vector of outputs at `channel`, input `index` of each lane's group.
struct OwnChannel {
  static int64_t count(const Row& /*row*/) { return 1; }
  HWY_INLINE OwnChannel(const Row& /*row*/, int64_t channel, int64_t /*index*/) : first(channel) {}
  static HWY_INLINE Vector load(const float* at) { return hn::LoadU(Floats(), at); }

  int64_t first;
};

struct OneGroup {
  static int64_t count(const Row& row) { return row.group; }
  HWY_INLINE OneGroup(const Row& row, int64_t channel, int64_t index)
      : first((channel & -row.group) + index) {}
  static HWY_INLINE Vector load(const float* at) { return hn::Set(Floats(), *at); }

  int64_t first;
};

// Two groups of eight.
struct TwoGroups {
  static int64_t count(const Row& row) { return row.group; }
  HWY_INLINE TwoGroups(const Row& /*row*/, int64_t channel, int64_t index)
      : first(channel + index) {}
  static HWY_INLINE Vector load(const float* at) {
    const Floats d;
    return hn::IfThenElse(hn::FirstN(d, kLanes / 2), hn::Set(d, at[0]), hn::Set(d, at[kLanes / 2]));
  }

  int64_t first;
};

// Groups of two or four, which a shuffle within 16 bytes can spread.
struct SmallGroups {
  using Ints = hn::RebindToSigned<Floats>;

  static int64_t count(const Row& row) { return row.group; }
  HWY_INLINE SmallGroups(const Row& row, int64_t channel, int64_t index)
      : first(channel),
        bytes(bytes_of(static_cast<int32_t>(row.group), static_cast<int32_t>(index))) {}
  HWY_INLINE Vector load(const float* at) const {
    const auto values = hn::BitCast(Ints(), hn::LoadU(Floats(), at));
    return hn::BitCast(Floats(), hn::TableLookupBytes(values, bytes));
  }

  static HWY_INLINE hn::Vec<Ints> bytes_of(int32_t group, int32_t index) {
    constexpr int32_t kFirstLane = 0x03020100;
    constexpr int32_t kNextLane = 0x04040404;
    const Ints d;
    const auto is_second = hn::TestBit(hn::Iota(d, 0), hn::Set(d, 2));
    return hn::Add(hn::Set(d, kFirstLane + index * kNextLane),
                   hn::IfThenElseZero(is_second, hn::Set(d, group == 2 ? 2 * kNextLane : 0)));
  }

  int64_t first;
  hn::Vec<Ints> bytes;
};

// Adds one filter row of one input. `weights` points at the channel.
template <int Width, int Stride, bool IsInterior, class Reader>
HWY_INLINE void add_fixed(Vector (&sums)[kPixels], const Reader& reader, const float* line,
                          int64_t at, int64_t pixel_stride, const float* weights,
                          int64_t tap_stride, uint32_t present) {
  const Floats d;
  const float* const input = line + reader.first;
  Vector weight[Width];
  LITEVM_UNROLLED for (int k = 0; k < Width; ++k) weight[k] =
      hn::LoadU(d, weights + k * tap_stride);
  LITEVM_UNROLLED for (int column = 0; column < (kPixels - 1) * Stride + Width; ++column) {
    Vector value = hn::Zero(d);
    if (IsInterior || HWY_LIKELY((present >> column & 1U) != 0)) value = reader.load(input + at);
    at += pixel_stride;
    LITEVM_UNROLLED for (int p = 0; p < kPixels; ++p) {
      const int k = column - p * Stride;
      if (k >= 0 && k < Width) sums[p] = hn::MulAdd(value, weight[k], sums[p]);
    }
  }
}

// Bit i of `present` says that column i of those that the pixels read is inside the image.
template <int Width, int Stride, bool IsInterior, class Reader>
HWY_NOINLINE void convolve_pixels(const Row& shared, const RowLines& lines, int64_t pixel,
                                  uint32_t present) {
  const Floats d;
  const Row row = shared;  // A copy, which the stores cannot alias.
  const int64_t count = IsInterior ? kPixels : row.x.output - pixel;
  const int64_t pixel_stride = row.image->pixel_stride;
  const int64_t first = row.x.source(pixel) * pixel_stride;
  const int64_t tap_stride = Reader::count(row) * row.channels;
  for (int64_t next = 0; next < row.channels; next += kLanes) {
    const int64_t channel = vector_start(next, row.channels);
    Vector sums[kPixels];
    LITEVM_UNROLLED for (Vector& sum : sums) sum = hn::LoadU(d, row.bias + channel);
    for (int64_t y = 0; y < row.filter_rows; ++y) {
      const float* weights = row.weights + y * Width * tap_stride + channel;
      for (int64_t index = 0; index < Reader::count(row); ++index) {
        add_fixed<Width, Stride, IsInterior>(sums, Reader(row, channel, index), lines[y], first,
                                             pixel_stride, weights + index * row.channels,
                                             tap_stride, present);
      }
    }
    store_pixels(d, sums, count, row.output, pixel * row.channels + channel, row.channels);
  }
}

template <int Width, int Stride, class Reader = OwnChannel>
void convolve_fixed(const Row& row) {
  constexpr int64_t kColumns = (kPixels - 1) * Stride + Width;
  RowLines lines{};
  for (int64_t y = 0; y < row.filter_rows; ++y) lines[y] = row.line(y);
  for (int64_t pixel = 0; pixel < row.x.output; pixel += kPixels) {
    const int64_t first = row.x.source(pixel);
    const int64_t begin = std::clamp<int64_t>(-first, 0, kColumns);
    const int64_t end = std::clamp<int64_t>(row.x.input - first, begin, kColumns);
    if (end - begin == kColumns) {
      convolve_pixels<Width, Stride, true, Reader>(row, lines, pixel, 0);
    } else {
      convolve_pixels<Width, Stride, false, Reader>(row, lines, pixel, (1U << end) - (1U << begin));
    }
  }
}

// For groups of one channel.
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

template <class Reader>
RowKernel group_kernel(const Axis& x) {
  return x.stride == 1 ? convolve_fixed<3, 1, Reader> : convolve_fixed<3, 2, Reader>;
}

RowKernel row_kernel(const Windows& windows, int64_t channels, int64_t group) {
  const Axis& x = windows.x;
  if constexpr (kLanes > 2) {
    if (group == 2 || group == 4) return group_kernel<SmallGroups>(x);
  }
  if constexpr (kLanes == 16) {
    if (group == 8) return group_kernel<TwoGroups>(x);
  }
  if (group > 1) return group_kernel<OneGroup>(x);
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
  const RowKernel kernel = row_kernel(windows, channels, filter.shape.inputs);
  for (int64_t line = lines.begin; line < lines.end; ++line) {
    const int64_t image = quotient(line, y.output);
    const int64_t at = line - image * y.output;
    const Range taps = y.taps(at);
    const Output place = output + (line - lines.begin) * x.output * channels;
    kernel(
        {.x = x,
         .channels = channels,
         .group = filter.shape.inputs,
         .image = &input,
         .first_line = image * y.input + y.source(at, taps.begin),
         .line_step = y.dilation,
         .weights = filter.weights +
                    (taps.size() > 0 ? taps.begin * x.kernel * filter.shape.inputs * channels : 0),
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

bool suits_depthwise(const FilterShape& shape, const Windows& windows) {
  constexpr int64_t kWidestVector = 16;
  const bool is_narrow = shape.groups > 1 && shape.inputs == shape.outputs &&
                         shape.inputs <= kWidestVector / 2 &&
                         std::has_single_bit(static_cast<uint64_t>(shape.inputs)) &&
                         shape.output_channels() >= kWidestVector;
  return shape.is_depthwise() || (is_narrow && shape.width == 3 && shape.height <= 3 &&
                                  windows.x.stride <= 2 && windows.x.dilation == 1);
}

void convolve_depthwise_lines(const PackedFilter& filter, const Windows& windows,
                              const Lines& input, Range lines, const Output& output) {
  LITEVM_DISPATCH(filter.target, convolve_rows)(filter, windows, input, lines, output);
}

void convolve_depthwise(const Context& context, const PackedFilter& filter, const Windows& windows,
                        Images input, const Output& output) {
  const int64_t groups = filter.shape.groups;
  const int64_t copies = filter.shape.outputs / filter.shape.inputs;
  const int64_t channels = filter.shape.output_channels();
  Lines image = lines_of(input, filter.shape.input_channels(), windows.x.input);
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
