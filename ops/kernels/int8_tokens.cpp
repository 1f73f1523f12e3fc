// The product takes every token as if its zero point were 0. What the true one adds to a sum is
// that times the total of the channel's weights, which comes off as the sum is stored.

#include "ops/kernels/int8_tokens.h"

#include <cmath>
#include <numeric>

#include "ops/kernels/int8_blocks.h"
#include "ops/kernels/int8_windows.h"
#include "ops/kernels/parallel.h"

namespace litevm::kernels {
namespace {

void store_token(const int32_t* sums, uint32_t zero_point, float scale, const int32_t* totals,
                 const TokenProduct& product, Range channels, float* to) {
  for (int64_t c = channels.begin; c < channels.end; ++c) {
    const auto sum = static_cast<int32_t>(static_cast<uint32_t>(sums[c - channels.begin]) -
                                          zero_point * static_cast<uint32_t>(totals[c]));
    to[c] = static_cast<float>(sum) * scale * product.scales[c] + product.bias[c];
  }
}

}  // namespace

ByteEncoding quantize_token(SimdTarget target, const float* from, int64_t count, bool is_signed,
                            uint8_t* to) {
  constexpr float kLow = -128;
  constexpr float kHigh = 127;
  const std::array<float, 2> range = find_range(target, from, count);
  const float least = std::min(range[0], 0.0F);
  const float most = std::max(range[1], 0.0F);
  ByteEncoding encoding{std::numeric_limits<float>::quiet_NaN(), 0, is_signed};
  float multiplier = 0;
  if (std::isfinite(most - least)) {
    multiplier = most > least ? (kHigh - kLow) / (most - least) : 1;
    if (std::isinf(multiplier)) multiplier = 1;
    // Either end of the range fixes the zero point, and they round differently.
    const bool from_below = (kLow + least * multiplier) + (kHigh + most * multiplier) > 0;
    const float zero = from_below ? kLow - least * multiplier : kHigh - most * multiplier;
    encoding.scale = 1 / multiplier;
    encoding.zero_point = static_cast<int32_t>(std::lrint(std::clamp(zero, kLow, kHigh)));
  }
  if (!is_signed) encoding.zero_point += 128;
  quantize_bytes(target, from, count, encoding, multiplier, to);
  return encoding;
}

void total_int8_weights(const Int8FilterShape& shape, const Int8Weights& weights, int32_t* totals) {
  const int64_t depth = shape.depth();
  for (int64_t c = 0; c < shape.output_channels(); ++c) {
    const int8_t* row = weights.data + c * depth;
    const int64_t excess = weights.zero_points != nullptr ? depth * weights.zero_points[c] : 0;
    totals[c] = static_cast<int32_t>(std::accumulate(row, row + depth, uint32_t{0}) - excess);
  }
}

void multiply_int8_tokens(const Context& context, const PackedInt8Filter& filter,
                          const int32_t* totals, const TokenProduct& product) {
  const int64_t depth = filter.shape.inputs;
  const int64_t outputs = filter.shape.outputs;
  context.count_multiply_adds(checked_mul(product.count, outputs * depth));
  const Scratch<uint8_t> bytes(context, product.count * depth);
  const Scratch<ByteEncoding> encodings(context, product.count);
  parallel_rows(context, product.count, depth, [&](Range rows) {
    for (int64_t row = rows.begin; row < rows.end; ++row) {
      encodings.get()[row] = quantize_token(filter.target, product.tokens + row * depth, depth,
                                            false, bytes.get() + row * depth);
    }
  });

  constexpr int64_t kWantedRows = 12 * kInt8TileRows;
  const Int8Input input{.data = bytes.get(), .batch = product.count};
  const Int8Matrices matrices(filter);
  const Int8Blocks blocks(context, matrices, 1, product.count, kWantedRows);
  const Int8Windows windows(context, filter, matrices, input, blocks.most_rows());
  const Scratch<int32_t> sums(context, blocks.most_rows() * matrices.strip(),
                              context.thread_count());
  context.parallel_for(blocks.count(), [&](size_t index, size_t worker) {
    const Int8Blocks::Task task = blocks[index];
    const Int8Rows rows = windows.rows(task.rows, 0, worker);
    for (int64_t strip = task.strips.begin; strip < task.strips.end; ++strip) {
      const Range channels = matrices.channels_of(strip);
      multiply_int8_strip(filter, matrices, rows, 0, channels, sums.get(worker));
      for (int64_t row = task.rows.begin; row < task.rows.end; ++row) {
        const ByteEncoding encoding = encodings.get()[row];
        store_token(sums.get(worker) + (row - task.rows.begin) * matrices.strip(),
                    static_cast<uint32_t>(encoding.zero_point + windows.zero_point()),
                    encoding.scale, totals, product, channels, product.results + row * outputs);
      }
      context.check_deadline();
    }
  });
}

}  // namespace litevm::kernels
