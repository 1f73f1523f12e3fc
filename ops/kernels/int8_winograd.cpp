#include "ops/kernels/int8_winograd.h"

#include "ops/kernels/int8_blocks.h"
#include "ops/kernels/scratch.h"

#include "ops/kernels/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/kernels/int8_winograd.cpp"
#include <hwy/foreach_target.h>

#include "ops/kernels/int8-inl.h"

#ifndef LITEVM_OPS_KERNELS_INT8_WINOGRAD_ONCE
#define LITEVM_OPS_KERNELS_INT8_WINOGRAD_ONCE
namespace litevm::kernels {
namespace {

constexpr int64_t kPositions = 16;
constexpr int64_t kMostTiles = 5 * kInt8TileRows;

// The first of the four output pixels that a tile gives.
struct Corner {
  int64_t image;
  int64_t y;
  int64_t x;
};

struct TileBlock {
  const Int8FilterShape& shape;
  const Int8Input& input;
  std::span<const Corner> corners;
};

}  // namespace
}  // namespace litevm::kernels
#endif

HWY_BEFORE_NAMESPACE();
namespace litevm::kernels::HWY_NAMESPACE {
namespace {

using Shorts = hn::ScalableTag<int16_t>;

template <class V>
HWY_INLINE void transform_four(V& a, V& b, V& c, V& d) {
  const V sum = hn::Add(b, c);
  a = hn::Sub(a, c);
  d = hn::Sub(b, d);
  c = hn::Sub(c, b);
  b = sum;
}

// Stores [position][tile][input], with `stride` values to a position.
void transform_inputs(const TileBlock& block, const uint8_t* padding, int64_t stride, int16_t* to) {
  const Axis y = block.input.axes[1];
  const Axis x = block.input.axes[2];
  const int64_t channels = block.shape.inputs;
  // Every other position is a difference, in which the zero point cancels.
  const auto four_zeros = hn::Set(Shorts(), static_cast<int16_t>(4 * block.input.zero_point));
  for (const Corner& corner : block.corners) {
    const uint8_t* pixels[kPositions];
    for (int i = 0; i < kPositions; ++i) {
      const int64_t from_y = corner.y - y.padding + i / 4;
      const int64_t from_x = corner.x - x.padding + i % 4;
      pixels[i] =
          y.contains(from_y) && x.contains(from_x)
              ? block.input.data + ((corner.image * y.input + from_y) * x.input + from_x) * channels
              : padding;
    }
    for (int64_t next = 0; next < channels; next += kLanesOf<Shorts>) {
      const int64_t c = vector_start<Shorts>(next, channels);
      hn::Vec<Shorts> v[kPositions];
      LITEVM_UNROLLED
      for (int i = 0; i < kPositions; ++i)
        v[i] = hn::PromoteTo(Shorts(), hn::LoadU(hn::Rebind<uint8_t, Shorts>(), pixels[i] + c));
      LITEVM_UNROLLED
      for (int i = 0; i < 4; ++i) transform_four(v[i], v[i + 4], v[i + 8], v[i + 12]);
      LITEVM_UNROLLED
      for (int i = 0; i < kPositions; i += 4) transform_four(v[i], v[i + 1], v[i + 2], v[i + 3]);
      v[5] = hn::Sub(v[5], four_zeros);
      LITEVM_UNROLLED
      for (int i = 0; i < kPositions; ++i) hn::StoreU(v[i], Shorts(), to + i * stride + c);
    }
    to += channels;
  }
}

// `sums` is [position][tile][channel of a whole strip], with `stride` values to a position.
void transform_sums(const TileBlock& block, const int32_t* sums, int64_t stride, Range channels,
                    const Int8Output& output) {
  const int64_t height = block.input.axes[1].output;
  const int64_t width = block.input.axes[2].output;
  const int64_t outputs = block.shape.outputs;
  const int64_t count = channels.size();
  const auto biases = strip_of(output.bias + channels.begin, count);
  const Requantizer requantizer(output.scales + channels.begin, count, output.zero_point,
                                output.low);
  uint8_t* const bytes = output.bytes + channels.begin;
  HWY_ALIGN int32_t results[4][kStrip] = {};
  for (const Corner corner : block.corners) {
    for (int64_t c = 0; c < count; c += kLanes) {
      hn::Vec<Ints> lines[2][4];
      LITEVM_UNROLLED
      for (int i = 0; i < 4; ++i) {
        const int32_t* column = sums + i * stride + c;
        const auto second = hn::LoadU(Ints(), column + 4 * stride);
        const auto third = hn::LoadU(Ints(), column + 8 * stride);
        lines[0][i] = hn::Add(hn::Add(second, third), hn::LoadU(Ints(), column));
        lines[1][i] = hn::Sub(hn::Sub(second, third), hn::LoadU(Ints(), column + 12 * stride));
      }
      const auto bias = hn::LoadU(Ints(), biases.data() + c);
      LITEVM_UNROLLED
      for (int i = 0; i < 2; ++i) {
        const auto left = hn::Add(hn::Add(lines[i][1], lines[i][2]), lines[i][0]);
        const auto right = hn::Sub(hn::Sub(lines[i][1], lines[i][2]), lines[i][3]);
        hn::StoreU(hn::Add(hn::ShiftRight<2>(left), bias), Ints(), results[2 * i] + c);
        hn::StoreU(hn::Add(hn::ShiftRight<2>(right), bias), Ints(), results[2 * i + 1] + c);
      }
    }
    for (int i = 0; i < 4; ++i) {
      const int64_t y = corner.y + i / 2;
      const int64_t x = corner.x + i % 2;
      if (y < height && x < width)
        requantizer.store<3>(results[i],
                             bytes + ((corner.image * height + y) * width + x) * outputs);
    }
    sums += kStrip;
  }
}

}  // namespace
}  // namespace litevm::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace litevm::kernels {
namespace {

int64_t count_tiles(const Int8Input& input) {
  return input.batch * divide_up(input.axes[1].output, 2) * divide_up(input.axes[2].output, 2);
}

std::array<int, 4> transform_three(int a, int b, int c) {
  return {2 * a, a + b + c, a - b + c, 2 * c};
}

}  // namespace

bool int8_winograd_pays(const Int8FilterShape& shape, const Int8Input& input) {
  constexpr int64_t kLeastChannels = 32;  // The widest vector of int16.
  constexpr int64_t kMostInputs = INT32_MAX / (4 * 9 * 255 * 128);
  // The weights are 32/9 times as large, and fewer tiles than this would wait for them.
  constexpr int64_t kLeastTiles = 32;
  const auto fits = [](const Axis& axis) {
    return axis.kernel == 3 && axis.stride == 1 && axis.dilation == 1 && axis.output > 2;
  };
  const auto& [z, y, x] = input.axes;
  return shape.groups == 1 && !shape.is_transposed && shape.taps == 9 && fits(y) && fits(x) &&
         z.input == 1 && z.output == 1 && z.padding == 0 && shape.inputs % 2 == 0 &&
         kLeastChannels <= shape.inputs && shape.inputs <= kMostInputs &&
         2 * shape.outputs >= kLeastChannels && count_tiles(input) >= kLeastTiles;
}

void transform_int8_weights(const int8_t* from, int64_t inputs, int16_t* to) {
  // Through a buffer that nothing else can alias, so that the loop is vectorised.
  constexpr int64_t kChunk = 32;
  for (int64_t next = 0; next < inputs; next += kChunk) {
    const int64_t first = std::min(next, inputs - kChunk);
    int16_t chunk[kPositions][kChunk];
    for (int64_t i = 0; i < kChunk; ++i) {
      const int8_t* taps = from + first + i;
      std::array<int, 4> lines[3];
      for (int64_t y = 0; y < 3; ++y, taps += 3 * inputs)
        lines[y] = transform_three(taps[0], taps[inputs], taps[2 * inputs]);
      for (size_t x = 0; x < 4; ++x) {
        const auto column = transform_three(lines[0][x], lines[1][x], lines[2][x]);
        for (size_t y = 0; y < 4; ++y) chunk[4 * y + x][i] = static_cast<int16_t>(column[y]);
      }
    }
    for (int64_t position = 0; position < kPositions; ++position)
      std::memcpy(to + position * inputs + first, chunk[position], sizeof(chunk[0]));
  }
}

void convolve_int8_winograd(const Context& context, const PackedInt8Filter& filter,
                            const Int8Input& input, const Int8Output& output) {
  const Int8Matrices matrices(filter);
  const Int8Blocks blocks(context, matrices, 1, count_tiles(input), kMostTiles);
  const int64_t channels = filter.shape.inputs;
  // A cache line more keeps the positions from all falling in the same sets.
  const int64_t input_stride = blocks.most_rows() * channels + 32;
  const int64_t sum_stride = blocks.most_rows() * matrices.strip() + 16;
  const Scratch<int16_t> inputs(context, kPositions * input_stride, context.thread_count());
  const Scratch<int32_t> sums(context, kPositions * sum_stride, context.thread_count());
  const Scratch<uint8_t> padding(context, channels);
  std::fill_n(padding.get(), channels, input.zero_point);

  const int64_t down = divide_up(input.axes[1].output, 2);
  const int64_t across = divide_up(input.axes[2].output, 2);
  const auto transform = LITEVM_DISPATCH(filter.target, transform_inputs);
  const auto store = LITEVM_DISPATCH(filter.target, transform_sums);
  context.parallel_for(blocks.count(), [&](size_t index, size_t worker) {
    const Int8Blocks::Task task = blocks[index];
    const auto count = static_cast<size_t>(task.rows.size());
    std::array<Corner, kMostTiles> corners{};
    std::array<const std::byte*, kMostTiles> rows{};
    for (size_t i = 0; i < count; ++i) {
      const int64_t tile = task.rows.begin + static_cast<int64_t>(i);
      corners[i] = {tile / across / down, tile / across % down * 2, tile % across * 2};
      rows[i] = reinterpret_cast<const std::byte*>(inputs.get(worker) + i * channels);
    }
    const TileBlock block{filter.shape, input, {corners.data(), count}};
    transform(block, padding.get(), input_stride, inputs.get(worker));
    for (int64_t strip = task.strips.begin; strip < task.strips.end; ++strip) {
      const Range outputs = matrices.channels_of(strip);
      for (int64_t position = 0; position < kPositions; ++position) {
        const int64_t offset = position * input_stride * 2;
        multiply_int8_strip(filter, matrices, {{rows.data(), count}, {&offset, 1}, channels * 2},
                            position, outputs, sums.get(worker) + position * sum_stride);
      }
      store(block, sums.get(worker), sum_stride, outputs, output);
    }
  });
}

}  // namespace litevm::kernels
#endif
