#include "ops/kernels/int8_convolution.h"

#include <numeric>

#include "ops/kernels/int8_blocks.h"
#include "ops/kernels/int8_depthwise.h"
#include "ops/kernels/int8_windows.h"
#include "ops/kernels/int8_winograd.h"

namespace litevm::kernels {
namespace {

// From [input][tap] to [tap][input].
void put_taps_first(const int8_t* from, int64_t inputs, int64_t taps, int8_t* to) {
  for (int64_t tap = 0; tap < taps; ++tap, to += inputs) {
#pragma GCC unroll 8
    for (int64_t i = 0; i < inputs; ++i) to[i] = from[i * taps + tap];
  }
}

void pack_matrices(const Context& context, const Int8Weights& weights, PackedInt8Filter& filter) {
  const Int8FilterShape& shape = filter.shape;
  const Int8Matrices matrices(filter);
  filter.weights = context.allocate(count_elements({matrices.count, matrices.padded_outputs,
                                                    matrices.words(), matrices.word_size}),
                                    Lifetime::Program);
  if (filter.method == Int8Method::Quads)
    filter.totals = context.allocate(shape.output_channels() * sizeof(int32_t), Lifetime::Program);

  const int64_t depth = shape.depth();
  // Later calls do not pack, so these stay out of the plan of a call's buffers.
  const int64_t room = round_up(2 * depth, kAlignment);
  const int64_t values_of_all = checked_mul(room, static_cast<int64_t>(context.thread_count()));
  const Ref<Storage> ordered = context.allocate(values_of_all, Lifetime::Program);
  const Ref<Storage> widened =
      context.allocate(checked_mul(values_of_all, sizeof(int16_t)), Lifetime::Program);
  const auto pack_channel = [&](int64_t group, int64_t output, size_t worker) {
    const bool is_padding = output >= shape.outputs;
    const int64_t channel = is_padding ? 0 : group * shape.outputs + output;
    const int8_t* values = weights.data + channel * depth;
    if (weights.taps_adjoin && shape.taps > 1) {
      put_taps_first(values, shape.inputs, shape.taps, ordered->as<int8_t>() + worker * room);
      values = ordered->as<int8_t>() + worker * room;
    }
    if (filter.totals && !is_padding) {
      filter.totals->as<int32_t>()[channel] =
          static_cast<int32_t>(std::accumulate(values, values + depth, uint32_t{0}));
    }
    if (!filter.is_wide) return pack_int8_channel(filter, matrices, group, output, values);

    int16_t* wide = widened->as<int16_t>() + worker * room;
    if (filter.method == Int8Method::Winograd) {
      transform_int8_weights(values, shape.inputs, wide);
      for (int64_t matrix = 0; matrix < matrices.count; ++matrix)
        pack_int8_channel(filter, matrices, matrix, output, wide + matrix * shape.inputs);
      return;
    }
    const int32_t zero_point = weights.zero_points[channel];
    for (int64_t i = 0; i < depth; ++i) wide[i] = static_cast<int16_t>(values[i] - zero_point);
    pack_int8_channel(filter, matrices, group, output, wide);
  };

  // The sums of the channels that pad a vector are never stored, so any weights will do for them.
  const int64_t strips = matrices.strips();
  context.parallel_for(shape.groups * strips, [&](size_t task, size_t worker) {
    const auto index = static_cast<int64_t>(task);
    const Range outputs = matrices.channels_of(index % strips);
    for (int64_t output = outputs.begin; output < round_up(outputs.end, matrices.lanes); ++output)
      pack_channel(index / strips, output, worker);
  });
}

// Small weights stay in cache, so a block can be small enough for its own inputs and results to
// stay there too. Large ones must serve as many rows as leave room in the second-level cache.
int64_t wanted_rows(const Int8Matrices& matrices) {
  constexpr int64_t kCachedBytes = 1 << 17;
  const int64_t most = matrices.offset(1, 0) <= kCachedBytes ? 16 : 36;
  const int64_t tile_bytes = kInt8TileRows * matrices.words() * kWordBytes;
  return kInt8TileRows * std::clamp<int64_t>(2 * kCachedBytes / tile_bytes, 4, most);
}

}  // namespace

Int8Method choose_int8_method(SimdTarget target, const Int8FilterShape& shape, bool has_zero_points,
                              const Int8Input& input, const Int8Output& output) {
  if (has_zero_points) return Int8Method::Pairs;
  // Without an instruction for them, quads are no quicker.
  if (target != SimdTarget::Portable && multiplies_quads(target)) return Int8Method::Quads;
  return output.bytes != nullptr && int8_winograd_pays(shape, input) ? Int8Method::Winograd
                                                                     : Int8Method::Pairs;
}

PackedInt8Filter pack_int8_filter(const Context& context, const Int8FilterShape& shape,
                                  const Int8Weights& weights, Int8Method method) {
  const bool is_wide = weights.zero_points != nullptr || method == Int8Method::Winograd;
  PackedInt8Filter filter{context.simd(), shape, method, is_wide};
  (shape.is_depthwise() ? pack_int8_depthwise : pack_matrices)(context, weights, filter);
  return filter;
}

void convolve_int8(const Context& context, const PackedInt8Filter& filter, const Int8Input& input,
                   const Int8Output& output) {
  LITEVM_CHECK(filter.target == context.simd(), "weights packed for {} cannot run on {}",
               simd_target_name(filter.target), simd_target_name(context.simd()));
  const Int8FilterShape& shape = filter.shape;
  const int64_t pixels = input.output_pixels();
  context.count_multiply_adds(checked_mul(shape.is_transposed ? input.input_pixels() : pixels,
                                          shape.output_channels() * shape.depth()));
  if (shape.is_depthwise()) return convolve_int8_depthwise(context, filter, input, output);
  if (filter.method == Int8Method::Winograd)
    return convolve_int8_winograd(context, filter, input, output);

  const Int8Matrices matrices(filter);
  const Int8Blocks blocks(context, matrices, shape.groups, pixels, wanted_rows(matrices));
  const Int8Windows windows(context, filter, matrices, input, blocks.most_rows());
  context.parallel_for(blocks.count(), [&](size_t index, size_t worker) {
    const Int8Blocks::Task task = blocks[index];
    multiply_int8_block(filter, matrices, windows.rows(task.rows, task.group, worker),
                        windows.zero_point(), task.group, task.strips, output, task.rows.begin);
  });
}

}  // namespace litevm::kernels
