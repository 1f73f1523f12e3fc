#include "ops/resampling/separable.h"

#include <array>
#include <cstring>

#include "core/copy.h"
#include "ops/kernels/blend.h"
#include "ops/kernels/parallel.h"

namespace litevm::resampling {
namespace {

Tensor empty_result(const Context& context, const Tensor& input, IntSpan shape,
                    MemoryFormat format) {
  return is_relaid(input) ? empty_channels_last(context, shape, input.dtype(), format)
                          : context.empty(shape, input.dtype(), format);
}

MemoryFormat format_in_memory(const Tensor& input, MemoryFormat apparent) {
  return is_relaid(input) ? MemoryFormat::ChannelsLast : apparent;
}

// The elements that lie in memory between two neighbours along `axis`, which is not the batch.
int64_t inner_count(IntSpan shape, size_t axis, MemoryFormat format) {
  return strides_for(shape, format)[axis];
}

// A `Size` other than 0 is the value of `size`, which turns the copy into a move.
template <size_t Size>
void pick_row(std::byte* to, const std::byte* from, const int64_t* offsets, int64_t count,
              size_t size) {
  if constexpr (Size != 0) size = Size;
  for (int64_t i = 0; i < count; ++i) std::memcpy(to + i * size, from + offsets[i], size);
}

// A line is one position of the resampled dimension: `inner` adjacent elements.
template <class T>
void blend_lines(const Context& context, const Taps& taps, const Tensor& input, int64_t length,
                 int64_t inner, const Tensor& output) {
  const int64_t outputs = taps.indices.size(0);
  const int64_t width = taps.indices.size(1);
  const auto* const counts = taps.counts.data<int64_t>();
  const auto* const all_indices = taps.indices.data<int64_t>();
  const T* const all_weights = taps.weights.data<T>();
  const T* const from = input.data<T>();
  T* const to = output.data<T>();
  const int64_t lines = output.numel() / inner;
  [[maybe_unused]] const kernels::BlendLine blend_floats = kernels::line_blender(context.simd());
  kernels::parallel_rows(context, lines, inner * width, [&](kernels::Range range) {
    const T* plane = from + range.begin / outputs * length * inner;
    int64_t position = range.begin % outputs;
    for (int64_t line = range.begin; line < range.end; ++line) {
      const int64_t* indices = all_indices + position * width;
      const T* weights = all_weights + position * width;
      const int64_t count = counts[position];
      if (inner == 1) {
        T sum = 0;
        for (int64_t tap = 0; tap < count; ++tap) sum += weights[tap] * plane[indices[tap]];
        to[line] = sum;
      } else if constexpr (std::is_same_v<T, float>) {
        blend_floats(plane, inner, indices, weights, count, to + line * inner);
      } else {
        T* sums = to + line * inner;
        std::fill_n(sums, inner, T{0});
        for (int64_t tap = 0; tap < count; ++tap) {
          const T weight = weights[tap];
          const T* source = plane + indices[tap] * inner;
          for (int64_t i = 0; i < inner; ++i) sums[i] += weight * source[i];
        }
      }
      if (++position == outputs) {
        position = 0;
        plane += length * inner;
      }
    }
  });
}

// Scores for each class, enlarged to the size of the picture, go to the caller and not to a
// convolution. It is cheaper to give them PyTorch's layout while they are small.
bool looks_like_scores(const Tensor& input, IntSpan shape) {
  constexpr int64_t kGrowth = 16;
  return is_relaid(input) && shape[1] % 8 != 0 && count_elements(shape) / kGrowth >= input.numel();
}

void round_to_bytes(const Tensor& dense) {
  for (double& value : std::span(dense.data<double>(), static_cast<size_t>(dense.numel()))) {
    value = std::clamp(std::floor(value + 0.5), 0.0, 255.0);
  }
}

}  // namespace

Tensor pick(const Context& context, const Tensor& input, IntSpan shape, MemoryFormat format,
            size_t axes, FunctionRef<int64_t(size_t axis, int64_t position)> source) {
  Tensor result = empty_result(context, input, shape, format);
  if (result.numel() == 0) return result;
  format = format_in_memory(input, format);
  const Tensor dense = contiguous(context, input, format);
  const auto element = static_cast<int64_t>(element_size(input.dtype()));
  const size_t first = shape.size() - axes;

  std::array<Tensor, 3> tables;
  std::array<const int64_t*, 3> offsets{};  // In bytes, from the start of a plane.
  for (size_t axis = first; axis < shape.size(); ++axis) {
    tables[axis - first] = context.empty({shape[axis]}, DType::Int64);
    auto* const table = tables[axis - first].data<int64_t>();
    const int64_t step = inner_count(input.shape(), axis, format) * element;
    for (int64_t i = 0; i < shape[axis]; ++i) table[i] = source(axis, i) * step;
    offsets[axis - first] = table;
  }

  const int64_t inner = inner_count(shape, shape.size() - 1, format);
  const int64_t pixel = inner * element;
  const int64_t plane = count_elements(input.shape().subspan(first)) * pixel;
  const int64_t width = shape.back();
  const auto copy_row = pixel == 4 ? pick_row<4> : pixel == 1 ? pick_row<1> : pick_row<0>;
  const auto* const from = static_cast<const std::byte*>(dense.raw_data());
  auto* const to = static_cast<std::byte*>(result.raw_data());
  const int64_t rows = result.numel() / inner / width;
  kernels::parallel_rows(context, rows, width * inner, [&](kernels::Range range) {
    for (int64_t row = range.begin; row < range.end; ++row) {
      int64_t rest = row;
      int64_t offset = 0;
      for (size_t i = axes - 1; i-- > 0; rest /= shape[first + i]) {
        offset += offsets[i][rest % shape[first + i]];
      }
      copy_row(to + row * width * pixel, from + rest * plane + offset, offsets[axes - 1], width,
               pixel);
    }
  });
  return result;
}

Tensor blend(const Context& context, const Tensor& input, IntSpan shape, MemoryFormat format,
             size_t axes, FunctionRef<std::optional<Taps>(size_t axis)> taps) {
  if (looks_like_scores(input, shape))
    return blend(context, contiguous(context, input), shape, format, axes, taps);
  Tensor result = empty_result(context, input, shape, format);
  if (result.numel() == 0) return result;
  format = format_in_memory(input, format);
  const bool is_bytes = input.dtype() == DType::UInt8;
  const DType working = is_bytes ? DType::Float64 : arithmetic_dtype(input.dtype());

  // Shrinking first keeps every intermediate within the size of the input or of the result.
  // For bytes the order would change the rounding.
  std::vector<std::pair<size_t, Taps>> passes;
  for (const bool shrinking : {true, false}) {
    for (size_t axis = shape.size(); axis-- > shape.size() - axes;) {
      if ((is_bytes || shape[axis] < input.size(axis)) != shrinking) continue;
      if (auto table = taps(axis)) passes.emplace_back(axis, std::move(*table));
    }
  }

  Tensor current = contiguous(context, input, working, format);
  for (const auto& pass : passes) {
    const size_t axis = pass.first;
    Dims next_shape(current.shape());
    next_shape[axis] = shape[axis];
    const bool is_final = &pass == &passes.back() && working == result.dtype();
    const Tensor next = is_final ? result : context.empty(next_shape, working, format);
    dispatch(FloatElements(), working, [&]<class T>() {
      blend_lines<T>(context, pass.second, current, current.size(axis),
                     inner_count(next_shape, axis, format), next);
    });
    if (is_bytes) round_to_bytes(next);
    current = next;
  }
  if (!current.is(result)) copy_into(context, result, current);
  return result;
}

}  // namespace litevm::resampling
