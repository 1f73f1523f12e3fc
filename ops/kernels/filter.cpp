#include "ops/kernels/filter.h"

#include <cstring>

#include "core/shape.h"
#include "ops/kernels/gemm.h"
#include "ops/kernels/scratch.h"

namespace litevm::kernels {
namespace {

// Every target has vectors of four floats, and packing is bound by memory at that width.
using Quad = float __attribute__((vector_size(16)));

std::array<Quad, 4> transposed(const std::array<Quad, 4>& rows) {
  const Quad low01 = __builtin_shufflevector(rows[0], rows[1], 0, 4, 1, 5);
  const Quad low23 = __builtin_shufflevector(rows[2], rows[3], 0, 4, 1, 5);
  const Quad high01 = __builtin_shufflevector(rows[0], rows[1], 2, 6, 3, 7);
  const Quad high23 = __builtin_shufflevector(rows[2], rows[3], 2, 6, 3, 7);
  return {__builtin_shufflevector(low01, low23, 0, 1, 4, 5),
          __builtin_shufflevector(low01, low23, 2, 3, 6, 7),
          __builtin_shufflevector(high01, high23, 0, 1, 4, 5),
          __builtin_shufflevector(high01, high23, 2, 3, 6, 7)};
}

// Writes some output channels as one panel. A channel's weights are numbered as a contiguous tensor
// has them, input by input.
class PanelPacker {
 public:
  PanelPacker(const Filter& filter, Range channels, int64_t width, float* panel, Packing packing)
      : filter_(filter), channels_(channels), width_(width), panel_(panel), packing_(packing) {}

  void run() {
    const FilterShape& shape = filter_.shape;
    const int64_t depth = shape.taps() * shape.inputs;
    if (channels_.size() < width_) std::fill_n(panel_, depth * width_, 0.0F);
    const auto [output_stride, input_stride, row_stride, column_stride] = filter_.strides;
    const bool is_contiguous = (shape.inputs == 1 || input_stride == shape.taps()) &&
                               (shape.height == 1 || row_stride == shape.width) &&
                               (shape.width == 1 || column_stride == 1);
    int64_t input = 0;
    int64_t y = 0;
    int64_t x = 0;
    for (int64_t first = 0; first < depth; first += kAtOnce) {
      const int64_t count = std::min(kAtOnce, depth - first);
      for (int64_t i = 0; i < count; ++i) {
        from_[i] = input * input_stride + y * row_stride + x * column_stride;
        const int64_t row_by_tap = (y * shape.width + x) * shape.inputs + input;
        to_[i] = (packing_ == Packing::Winograd ? first + i : row_by_tap) * width_;
        if (++x < shape.width) continue;
        x = 0;
        if (++y < shape.height) continue;
        y = 0;
        ++input;
      }
      int64_t channel = channels_.begin;
      for (; is_contiguous && channel + 4 <= channels_.end; channel += 4) pack_four(channel, count);
      for (; channel < channels_.end; ++channel) pack_one(channel, {0, count});
    }
  }

 private:
  // Weights of each channel, few enough that what is read and what is written stay in cache.
  static constexpr int64_t kAtOnce = 64;

  const float* weights_of(int64_t channel) const {
    return filter_.weights + channel * filter_.strides[0];
  }

  void pack_one(int64_t channel, Range weights) const {
    const auto scale = static_cast<float>(filter_.scale(channel));
    const float* from = weights_of(channel);
    float* to = panel_ + (channel - channels_.begin);
    for (int64_t i = weights.begin; i < weights.end; ++i) to[to_[i]] = from[from_[i]] * scale;
  }

  void pack_four(int64_t channel, int64_t count) const {
    Quad scales{};
    std::array<const float*, 4> from{};
    for (int c = 0; c < 4; ++c) {
      scales[c] = static_cast<float>(filter_.scale(channel + c));
      from[c] = weights_of(channel + c) + from_[0];
    }
    float* to = panel_ + (channel - channels_.begin);
    const int64_t whole = count / 4 * 4;
    for (int64_t i = 0; i < whole; i += 4) {
      std::array<Quad, 4> block{};
      for (int c = 0; c < 4; ++c) std::memcpy(&block[c], from[c] + i, sizeof(Quad));
      block = transposed(block);
      for (int k = 0; k < 4; ++k) {
        const Quad scaled = block[k] * scales;
        std::memcpy(to + to_[i + k], &scaled, sizeof(Quad));
      }
    }
    for (int c = 0; c < 4 && whole < count; ++c) pack_one(channel + c, {whole, count});
  }

  const Filter& filter_;
  Range channels_;
  int64_t width_;
  float* panel_;
  Packing packing_;
  std::array<int64_t, kAtOnce> from_{};
  std::array<int64_t, kAtOnce> to_{};
};

}  // namespace

void pack_panel(const Filter& filter, Range channels, int64_t width, float* panel,
                Packing packing) {
  PanelPacker(filter, channels, width, panel, packing).run();
}

PackedFilter pack_filter(const Context& context, const Filter& filter, Packing packing,
                         Lifetime lifetime) {
  const FilterShape& shape = filter.shape;
  const PanelShape panel = panel_shape(context.simd());
  const int64_t padded =
      packing == Packing::Depthwise ? shape.outputs : panel.padded(shape.outputs);
  const int64_t depth = shape.taps() * shape.inputs;
  Ref<Storage> memory = allocate_floats(context, {shape.groups, padded, depth + 1}, lifetime);
  auto* const weights = memory->as<float>();
  float* const bias = weights + shape.groups * padded * depth;

  if (packing == Packing::Depthwise) {
    pack_panel(filter, {0, shape.output_channels()}, shape.output_channels(), weights);
  } else {
    const int64_t panels = panel.count(shape.outputs);
    context.parallel_for(shape.groups * panels, [&](size_t task, size_t) {
      const int64_t group = static_cast<int64_t>(task) / panels;
      const Range columns = panel.columns_of(static_cast<int64_t>(task) % panels, shape.outputs);
      const int64_t first = group * shape.outputs;
      pack_panel(filter, {first + columns.begin, first + columns.end}, panel.padded(columns.size()),
                 weights + (group * padded + columns.begin) * depth, packing);
    });
  }
  for (int64_t group = 0; group < shape.groups; ++group) {
    for (int64_t i = 0; i < padded; ++i)
      bias[group * padded + i] =
          i < shape.outputs ? filter.folded_bias(group * shape.outputs + i) : 0;
  }
  return {context.simd(), shape, packing, std::move(memory), weights, bias};
}

PackedFilter repacked_for_direct(const Context& context, const PackedFilter& filter) {
  const FilterShape& shape = filter.shape;
  const PanelShape panel = panel_shape(filter.target);
  const int64_t depth = shape.taps() * shape.inputs;
  Ref<Storage> memory =
      allocate_floats(context, {panel.padded(shape.outputs), depth}, Lifetime::Call);
  auto* const weights = memory->as<float>();
  const float* from = filter.weights;
  for (int64_t index = 0; index < panel.count(shape.outputs); ++index) {
    const Range columns = panel.columns_of(index, shape.outputs);
    const int64_t width = panel.padded(columns.size());
    for (int64_t input = 0; input < shape.inputs; ++input) {
      for (int64_t tap = 0; tap < shape.taps(); ++tap, from += width)
        std::copy_n(from, width,
                    weights + columns.begin * depth + (tap * shape.inputs + input) * width);
    }
  }
  return {filter.target, shape, Packing::Direct, std::move(memory), weights, filter.bias};
}

}  // namespace litevm::kernels
