// A task gathers the windows of a block of pixels as rows of int16, less the zero point, so that
// padding is plain zeros and every kind of convolution becomes one dense matrix product. The block
// stays in cache while the panels of weights pass over it.

#include "ops/kernels/int8_convolution.h"

#include "ops/kernels/int8_depthwise.h"
#include "ops/kernels/scratch.h"

#include "ops/kernels/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/kernels/int8_convolution.cpp"
#include <hwy/foreach_target.h>

#include "ops/kernels/int8-inl.h"

#ifndef LITEVM_OPS_KERNELS_INT8_CONVOLUTION_ONCE
#define LITEVM_OPS_KERNELS_INT8_CONVOLUTION_ONCE
namespace litevm::kernels {
namespace {

constexpr int64_t kTileRows = 6;
constexpr int64_t kMaxBlockRows = 16 * kTileRows;
// Gathering writes whole vectors, so it may run this far past the last row.
constexpr int64_t kGatherSlack = 32;

struct Block {
  const PackedInt8Filter& filter;
  const Int8Input& input;
  const Int8Output& output;
  int64_t group;
  Range pixels;
  Range panels;
  int16_t* rows;
};

int64_t padded_depth(const Int8FilterShape& shape) {
  return round_up(shape.depth(), 2);
}

// The input position that `tap` reads for output position `at`, or -1 if there is none.
inline int64_t source_of(const Axis& axis, int64_t at, int64_t tap, bool is_transposed) {
  int64_t position = 0;
  if (!is_transposed) {
    position = axis.source(at, tap);
  } else {
    position = at + axis.padding - tap * axis.dilation;
    position = position % axis.stride == 0 ? position / axis.stride : -1;
  }
  return axis.contains(position) ? position : -1;
}

bool is_pointwise(const Int8Input& input) {
  return std::all_of(input.axes.begin(), input.axes.end(), [](const Axis& axis) {
    return axis.kernel == 1 && axis.stride == 1 && axis.padding == 0 && axis.input == axis.output;
  });
}

}  // namespace
}  // namespace litevm::kernels
#endif

HWY_BEFORE_NAMESPACE();
namespace litevm::kernels::HWY_NAMESPACE {
namespace {

using Ints = hn::ScalableTag<int32_t>;
using Shorts = hn::ScalableTag<int16_t>;

constexpr int64_t kPanelWidth = 2 * kLanes;

int64_t panel_width() {
  return kPanelWidth;
}

// Pairs holds two int16 for each lane of sums.
#if HWY_TARGET == HWY_SCALAR
using Pairs = std::array<int32_t, 2>;

template <class T>
HWY_INLINE Pairs load_pairs(const T* from) {
  return {from[0], from[1]};
}

HWY_INLINE Pairs repeat_pair(const int16_t* from) {
  return load_pairs(from);
}

struct Sums {
  HWY_INLINE void clear() { sum = 0; }
  HWY_INLINE void add(Pairs a, Pairs b) { sum += static_cast<uint32_t>(a[0] * b[0] + a[1] * b[1]); }
  HWY_INLINE void store(int32_t* to) const { *to = static_cast<int32_t>(sum); }

  uint32_t sum;
};
#else
using Pairs = hn::Vec<Shorts>;

HWY_INLINE Pairs load_pairs(const int16_t* from) {
  return hn::LoadU(Shorts(), from);
}

HWY_INLINE Pairs load_pairs(const int8_t* from) {
  return hn::PromoteTo(Shorts(), hn::LoadU(hn::Rebind<int8_t, Shorts>(), from));
}

HWY_INLINE Pairs repeat_pair(const int16_t* from) {
  int32_t both = 0;
  std::memcpy(&both, from, sizeof(both));
  return hn::BitCast(Shorts(), hn::Set(Ints(), both));
}

struct Sums {
  HWY_INLINE void clear() { first = second = hn::Zero(Ints()); }
  HWY_INLINE void add(Pairs a, Pairs b) {
    first = hn::ReorderWidenMulAccumulate(Ints(), a, b, first, second);
  }
  HWY_INLINE void store(int32_t* to) const {
    hn::StoreU(hn::RearrangeToOddPlusEven(first, second), Ints(), to);
  }

  hn::Vec<Ints> first;
  hn::Vec<Ints> second;  // Unused on x86.
};
#endif

// Copies runs of the input into a row. Each run may spoil what follows it, so they go in order.
class RowWriter {
 public:
  HWY_INLINE RowWriter(const Int8Input& input, int64_t channels)
      : end_(input.data + input.input_pixels() * channels),
        zero_point_(static_cast<int16_t>(input.zero_point)) {}

  HWY_INLINE int16_t* copy(const uint8_t* from, int64_t count, int16_t* to) const {
    const hn::Rebind<uint8_t, Shorts> bytes;
    const auto zero_point = hn::Set(Shorts(), zero_point_);
    const int64_t by_vectors = std::min(count, end_ - from - kStep + 1);
    int64_t i = 0;
    for (; i < by_vectors; i += kStep) {
      const auto values = hn::PromoteTo(Shorts(), hn::LoadU(bytes, from + i));
      hn::StoreU(hn::Sub(values, zero_point), Shorts(), to + i);
    }
    for (; i < count; ++i) to[i] = static_cast<int16_t>(from[i] - zero_point_);
    return to + count;
  }

  HWY_INLINE static int16_t* clear(int64_t count, int16_t* to) {
    for (int64_t i = 0; i < count; i += kStep) hn::StoreU(hn::Zero(Shorts()), Shorts(), to + i);
    return to + count;
  }

 private:
  static constexpr int64_t kStep = kLanesOf<Shorts>;
  static_assert(kStep <= kGatherSlack);

  const uint8_t* end_;
  int16_t zero_point_;
};

void gather(const Block& block) {
  const Int8FilterShape shape = block.filter.shape;
  const int64_t channels = shape.groups * shape.inputs;
  const bool is_odd = shape.depth() % 2 != 0;
  const RowWriter writer(block.input, channels);
  const uint8_t* data = block.input.data + block.group * shape.inputs;
  int16_t* to = block.rows;
  if (shape.groups == 1 && !is_odd && is_pointwise(block.input)) {
    writer.copy(data + block.pixels.begin * channels, block.pixels.size() * channels, to);
    return;
  }

  const Axis z = block.input.axes[0];
  const Axis y = block.input.axes[1];
  const Axis x = block.input.axes[2];
  const bool taps_adjoin = shape.groups == 1 && x.dilation == 1 && !shape.is_transposed;
  int64_t at_x = block.pixels.begin % x.output;
  int64_t at_y = block.pixels.begin / x.output % y.output;
  int64_t at_z = block.pixels.begin / x.output / y.output % z.output;
  int64_t image = block.pixels.begin / x.output / y.output / z.output;
  for (int64_t row = 0; row < block.pixels.size(); ++row) {
    const bool is_one_run =
        taps_adjoin && x.source(at_x) >= 0 && x.source(at_x, x.kernel - 1) < x.input;
    for (int64_t tap_z = 0; tap_z < z.kernel; ++tap_z) {
      const int64_t from_z = source_of(z, at_z, tap_z, shape.is_transposed);
      for (int64_t tap_y = 0; tap_y < y.kernel; ++tap_y) {
        const int64_t from_y = source_of(y, at_y, tap_y, shape.is_transposed);
        if (from_z < 0 || from_y < 0) {
          to = RowWriter::clear(x.kernel * shape.inputs, to);
          continue;
        }
        const uint8_t* line =
            data + ((image * z.input + from_z) * y.input + from_y) * x.input * channels;
        if (is_one_run) {
          to = writer.copy(line + x.source(at_x) * channels, x.kernel * channels, to);
          continue;
        }
        for (int64_t tap_x = 0; tap_x < x.kernel; ++tap_x) {
          const int64_t from_x = source_of(x, at_x, tap_x, shape.is_transposed);
          to = from_x < 0 ? RowWriter::clear(shape.inputs, to)
                          : writer.copy(line + from_x * channels, shape.inputs, to);
        }
      }
    }
    if (is_odd) *to++ = 0;
    if (++at_x < x.output) continue;
    at_x = 0;
    if (++at_y < y.output) continue;
    at_y = 0;
    if (++at_z < z.output) continue;
    at_z = 0;
    ++image;
  }
}

template <int Rows, class Weight>
HWY_INLINE void multiply_tile(const int16_t* rows, int64_t depth, const Weight* panel,
                              int32_t* to) {
  Sums sums[Rows][2];
  LITEVM_UNROLLED
  for (int row = 0; row < Rows; ++row) {
    sums[row][0].clear();
    sums[row][1].clear();
  }
  for (int64_t k = 0; k < depth; k += 2, panel += 2 * kPanelWidth) {
    const Pairs left = load_pairs(panel);
    const Pairs right = load_pairs(panel + kPanelWidth);
    LITEVM_UNROLLED
    for (int row = 0; row < Rows; ++row) {
      const Pairs values = repeat_pair(rows + row * depth + k);
      sums[row][0].add(values, left);
      sums[row][1].add(values, right);
    }
  }
  LITEVM_UNROLLED
  for (int row = 0; row < Rows; ++row) {
    sums[row][0].store(to + row * kPanelWidth);
    sums[row][1].store(to + row * kPanelWidth + kLanes);
  }
}

template <class Weight>
void multiply_panel(const Block& block, int64_t panel, int32_t* sums) {
  const int64_t depth = padded_depth(block.filter.shape);
  const auto* weights =
      reinterpret_cast<const Weight*>(block.filter.weights->data()) + panel * depth * kPanelWidth;
  const int64_t count = block.pixels.size();
  int64_t row = 0;
  for (; row + kTileRows <= count; row += kTileRows)
    multiply_tile<kTileRows>(block.rows + row * depth, depth, weights, sums + row * kPanelWidth);
  for (; row + 2 <= count; row += 2)
    multiply_tile<2>(block.rows + row * depth, depth, weights, sums + row * kPanelWidth);
  if (row < count)
    multiply_tile<1>(block.rows + row * depth, depth, weights, sums + row * kPanelWidth);
}

// A panel's share of an array that has a value for each channel, with zeros past the last one.
template <class T>
HWY_INLINE std::array<T, kPanelWidth> panel_of(const T* values, int64_t count) {
  std::array<T, kPanelWidth> lanes{};
  if (count == kPanelWidth) {
    std::memcpy(lanes.data(), values, sizeof(lanes));
  } else {
    std::copy_n(values, std::min(count, kPanelWidth), lanes.data());
  }
  return lanes;
}

// Calls finish(sums of a row, where to store them) for each row, staging a panel that is not full.
template <class T, class Finish>
HWY_INLINE void store_rows(const Block& block, const int32_t* sums, Range channels, T* output,
                           const Finish& finish) {
  const int64_t stride = block.filter.shape.output_channels();
  const int32_t* end = sums + block.pixels.size() * kPanelWidth;
  T* to = output + block.pixels.begin * stride + channels.begin;
  for (; sums < end; sums += kPanelWidth, to += stride) {
    if (channels.size() == kPanelWidth) {
      finish(sums, to);
      continue;
    }
    T staged[kPanelWidth];
    finish(sums, staged);
    if (channels.size() == kLanes) {
      std::memcpy(to, staged, kLanes * sizeof(T));
    } else {
      std::copy_n(staged, std::min(channels.size(), kPanelWidth), to);
    }
  }
}

void store_bytes(const Block& block, const int32_t* sums, Range channels) {
  const Int8Output& output = block.output;
  const auto scales = panel_of(output.scales + channels.begin, channels.size());
  const auto bias = panel_of(output.bias + channels.begin, channels.size());
  const Requantizer requantizer(output.zero_point, output.low);
  store_rows(block, sums, channels, output.bytes, [&](const int32_t* row, uint8_t* to) HWY_ATTR {
    requantizer.store(
        Floats(), hn::Add(hn::LoadU(Ints(), row), hn::LoadU(Ints(), bias.data())),
        hn::Add(hn::LoadU(Ints(), row + kLanes), hn::LoadU(Ints(), bias.data() + kLanes)),
        hn::LoadU(Floats(), scales.data()), hn::LoadU(Floats(), scales.data() + kLanes), to);
  });
}

void store_reals(const Block& block, const int32_t* sums, Range channels) {
  const Int8Output& output = block.output;
  const auto scales = panel_of(output.scales + channels.begin, channels.size());
  const auto bias = panel_of(output.real_bias + channels.begin, channels.size());
  const float low = output.rectifies ? 0 : -std::numeric_limits<float>::infinity();
  store_rows(block, sums, channels, output.reals, [&](const int32_t* row, float* to) HWY_ATTR {
    for (int64_t at = 0; at < kPanelWidth; at += kLanes) {
      const Vector sum = hn::ConvertTo(Floats(), hn::LoadU(Ints(), row + at));
      const Vector value = hn::Add(hn::Mul(sum, hn::LoadU(Floats(), scales.data() + at)),
                                   hn::LoadU(Floats(), bias.data() + at));
      const Vector floor = hn::Set(Floats(), low);
      hn::StoreU(hn::IfThenElse(hn::Lt(value, floor), floor, value), Floats(), to + at);
    }
  });
}

void run_block(const Block& block) {
  const Int8FilterShape& shape = block.filter.shape;
  const auto multiply = block.filter.is_wide ? multiply_panel<int16_t> : multiply_panel<int8_t>;
  const auto store = block.output.bytes != nullptr ? store_bytes : store_reals;
  gather(block);
  HWY_ALIGN int32_t sums[kMaxBlockRows * kPanelWidth];
  for (int64_t panel = block.panels.begin; panel < block.panels.end; ++panel) {
    multiply(block, block.group * divide_up(shape.outputs, kPanelWidth) + panel, sums);
    const int64_t first = block.group * shape.outputs + panel * kPanelWidth;
    store(block, sums, {first, std::min(first + kPanelWidth, (block.group + 1) * shape.outputs)});
  }
}

}  // namespace
}  // namespace litevm::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace litevm::kernels {
namespace {

// A panel is [pair of inputs][channel][2], with zeros where the filter has run out.
template <class Weight>
Ref<Storage> pack_panels(const Context& context, const Int8FilterShape& shape,
                         const int8_t* weights, const int32_t* zero_points) {
  const int64_t width = LITEVM_DISPATCH(context.simd(), panel_width)();
  const int64_t panels = divide_up(shape.outputs, width);
  const int64_t depth = shape.depth();
  const int64_t size = checked_mul(padded_depth(shape), width);
  Ref<Storage> storage = context.allocate(
      count_elements({shape.groups, panels, size, sizeof(Weight)}), Lifetime::Program);
  context.parallel_for(shape.groups * panels, [&](size_t task, size_t) {
    const auto index = static_cast<int64_t>(task);
    Weight* panel = reinterpret_cast<Weight*>(storage->data()) + index * size;
    std::fill_n(panel, size, 0);
    const int64_t first = index % panels * width;
    for (int64_t lane = 0; lane < std::min(width, shape.outputs - first); ++lane) {
      const int64_t channel = index / panels * shape.outputs + first + lane;
      const int8_t* from = weights + channel * depth;
      const int32_t zero_point = zero_points[channel];
      for (int64_t k = 0; k < depth; ++k)
        panel[(k & ~1) * width + 2 * lane + (k & 1)] = static_cast<Weight>(from[k] - zero_point);
    }
  });
  return storage;
}

// As many rows as leave room in the second-level cache, but enough to be worth a panel's trip.
int64_t choose_block_rows(int64_t depth) {
  constexpr int64_t kValuesPerBlock = 1 << 17;
  return std::clamp(kValuesPerBlock / depth / kTileRows * kTileRows, 4 * kTileRows, kMaxBlockRows);
}

}  // namespace

PackedInt8Filter pack_int8_filter(const Context& context, const Int8FilterShape& shape,
                                  const int8_t* weights, const int32_t* zero_points) {
  if (shape.is_depthwise()) return pack_int8_depthwise(context, shape, weights, zero_points);
  const bool is_wide = std::any_of(zero_points, zero_points + shape.output_channels(),
                                   [](int32_t zero_point) { return zero_point != 0; });
  const auto pack = is_wide ? pack_panels<int16_t> : pack_panels<int8_t>;
  return {context.simd(), shape, is_wide, pack(context, shape, weights, zero_points)};
}

void convolve_int8(const Context& context, const PackedInt8Filter& filter, const Int8Input& input,
                   const Int8Output& output) {
  LITEVM_CHECK(filter.target == context.simd(), "weights packed for {} cannot run on {}",
               simd_target_name(filter.target), simd_target_name(context.simd()));
  const Int8FilterShape& shape = filter.shape;
  if (shape.is_depthwise()) return convolve_int8_depthwise(context, filter, input, output);

  const int64_t depth = padded_depth(shape);
  const int64_t pixels = input.output_pixels();
  const int64_t rows = std::min(choose_block_rows(depth), pixels);
  const int64_t blocks = divide_up(pixels, rows);
  const int64_t panels = divide_up(shape.outputs, LITEVM_DISPATCH(context.simd(), panel_width)());
  // Blocks that are too few to keep the threads busy are shared out by panels as well.
  constexpr int64_t kProductsPerTask = 1 << 18;
  const auto threads = static_cast<int64_t>(context.thread_count());
  const int64_t wanted = threads == 1 ? 1 : divide_up(2 * threads, blocks * shape.groups);
  const int64_t worthwhile = divide_up(rows * depth * shape.outputs, kProductsPerTask);
  const int64_t parts = std::min({wanted, worthwhile, panels});

  const Scratch<int16_t> gathered(context, checked_mul(rows, depth) + kGatherSlack, threads);
  const auto kernel = LITEVM_DISPATCH(context.simd(), run_block);
  context.parallel_for(blocks * shape.groups * parts, [&](size_t task, size_t worker) {
    const auto index = static_cast<int64_t>(task);
    const int64_t first = index / parts / shape.groups * rows;
    kernel({filter, input, output, index / parts % shape.groups,
            Range{first, std::min(first + rows, pixels)}, even_part(panels, parts, index % parts),
            gathered.get(worker)});
  });
}

}  // namespace litevm::kernels
#endif
