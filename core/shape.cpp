#include "core/shape.h"

#include <numeric>

namespace litevm {
namespace {

// Axes from the fastest-moving to the slowest, or none if the format does not fit the rank.
Dims axis_order(size_t rank, MemoryFormat format) {
  if (format == MemoryFormat::ChannelsLast) return rank == 4 ? Dims{1, 3, 2, 0} : Dims{};
  if (format == MemoryFormat::ChannelsLast3d) return rank == 5 ? Dims{1, 4, 3, 2, 0} : Dims{};
  Dims order(rank);
  for (size_t i = 0; i < rank; ++i) order[i] = static_cast<int64_t>(rank - 1 - i);
  return order;
}

bool fills_in_order(IntSpan shape, IntSpan strides, IntSpan order) {
  int64_t expected = 1;
  for (const int64_t axis : order) {
    if (shape[axis] == 1) continue;
    if (strides[axis] != expected) return false;
    expected *= shape[axis];
  }
  return true;
}

// `least` is what a size of 0 counts as, on which PyTorch's formats differ.
Dims strides_fastest_first(IntSpan shape, IntSpan order, int64_t least = 1) {
  Dims strides(shape.size());
  int64_t step = 1;
  for (const int64_t axis : order) {
    strides[axis] = step;
    step = checked_mul(step, std::max(shape[axis], least));
  }
  return strides;
}

bool is_empty(IntSpan shape) {
  return std::find(shape.begin(), shape.end(), 0) != shape.end();
}

// Positive if axis `a` should move more slowly than axis `b`, 0 if no operand has a preference.
int compare_axes(IntSpan shape, std::span<const Dims> operands, int64_t a, int64_t b) {
  for (const Dims& strides : operands) {
    if (strides[a] == 0 || strides[b] == 0) continue;
    if (strides[a] != strides[b]) return strides[a] < strides[b] ? -1 : 1;
    if (shape[a] > shape[b]) return 1;
  }
  return 0;
}

}  // namespace

int64_t count_elements(IntSpan shape) {
  LITEVM_CHECK(shape.size() <= kMaxRank, "a tensor may have at most {} dimensions, got {}",
               kMaxRank, shape.size());
  int64_t nonzero_product = 1;  // Checked even for an empty tensor, so partial products are safe.
  for (const int64_t size : shape) {
    LITEVM_CHECK(size >= 0, "Trying to create tensor with negative dimension {}: {}", size, shape);
    LITEVM_CHECK(size == 0 || !__builtin_mul_overflow(nonzero_product, size, &nonzero_product),
                 "a tensor of shape {} has too many elements", shape);
  }
  return is_empty(shape) ? 0 : nonzero_product;
}

int64_t span_of(IntSpan shape, IntSpan strides) {
  LITEVM_CHECK(shape.size() == strides.size(), "shape {} and strides {} differ in length", shape,
               strides);
  for (const int64_t stride : strides) {
    LITEVM_CHECK(stride >= 0, "strides may not be negative, got {}", strides);
  }
  if (count_elements(shape) == 0) return 0;
  int64_t span = 1;
  for (size_t i = 0; i < shape.size(); ++i) {
    span = checked_add(span, checked_mul(shape[i] - 1, strides[i]));
  }
  return span;
}

size_t wrap_dim(int64_t dim, size_t rank) {
  const auto count = static_cast<int64_t>(std::max<size_t>(rank, 1));
  LITEVM_CHECK_AS(Index, -count <= dim && dim < count,
                  "Dimension out of range (expected to be in range of [{}, {}], but got {})",
                  -count, count - 1, dim);
  return static_cast<size_t>(dim < 0 ? dim + count : dim);
}

Dims without(IntSpan dims, size_t axis) {
  Dims result(dims);
  result.erase_at(axis);
  return result;
}

Dims broadcast_shapes(IntSpan a, IntSpan b) {
  Dims result(std::max(a.size(), b.size()));
  for (size_t back = 1; back <= result.size(); ++back) {
    const int64_t size_a = back <= a.size() ? a[a.size() - back] : 1;
    const int64_t size_b = back <= b.size() ? b[b.size() - back] : 1;
    LITEVM_CHECK(size_a == size_b || size_a == 1 || size_b == 1,
                 "The size of tensor a ({}) must match the size of tensor b ({}) at non-singleton "
                 "dimension {}",
                 size_a, size_b, result.size() - back);
    result[result.size() - back] = size_a == 1 ? size_b : size_a;
  }
  return result;
}

Dims broadcast_strides(IntSpan shape, IntSpan strides, IntSpan target) {
  LITEVM_CHECK(shape.size() <= target.size(), "shape {} does not broadcast to {}", shape, target);
  Dims result(target.size());
  const size_t added = target.size() - shape.size();
  for (size_t i = 0; i < shape.size(); ++i) {
    if (shape[i] == target[added + i]) {
      result[added + i] = strides[i];
    } else {
      LITEVM_CHECK(shape[i] == 1, "shape {} does not broadcast to {}", shape, target);
    }
  }
  return result;
}

Dims strides_for(IntSpan shape, MemoryFormat format) {
  const Dims order = axis_order(shape.size(), format);
  const bool is_channels_last =
      format == MemoryFormat::ChannelsLast || format == MemoryFormat::ChannelsLast3d;
  LITEVM_CHECK(!is_channels_last || !order.empty(),
               "this channels-last format needs {} dimensions, got shape {}",
               format == MemoryFormat::ChannelsLast ? 4 : 5, shape);
  return strides_fastest_first(shape, order, is_channels_last ? 0 : 1);
}

bool has_format(IntSpan shape, IntSpan strides, MemoryFormat format) {
  if (format == MemoryFormat::ChannelsLast || format == MemoryFormat::ChannelsLast3d) {
    const Dims order = axis_order(shape.size(), format);
    return !order.empty() && fills_in_order(shape, strides, order);
  }
  // Asked of every new tensor, so it does without a list of axes.
  int64_t expected = 1;
  for (size_t axis = shape.size(); axis-- > 0; expected *= shape[axis]) {
    if (shape[axis] != 1 && strides[axis] != expected) return is_empty(shape);
  }
  return true;
}

bool is_dense(IntSpan shape, IntSpan strides) {
  if (has_format(shape, strides, MemoryFormat::Contiguous)) return true;
  Dims order = axis_order(shape.size(), MemoryFormat::Contiguous);
  std::sort(order.begin(), order.end(),
            [&](int64_t a, int64_t b) { return strides[a] < strides[b]; });
  return fills_in_order(shape, strides, order);
}

MemoryFormat suggest_format(IntSpan shape, IntSpan strides) {
  const MemoryFormat candidate =
      shape.size() == 5 ? MemoryFormat::ChannelsLast3d : MemoryFormat::ChannelsLast;
  const Dims order = axis_order(shape.size(), candidate);
  if (order.empty() || strides[1] == 0) return MemoryFormat::Contiguous;
  int64_t least = 0;
  for (const int64_t axis : order) {
    if (shape[axis] == 0 || strides[axis] < least) return MemoryFormat::Contiguous;
    // [N, 1, 1, 1] fits both formats, and PyTorch settles that for contiguous.
    if (axis == 0 && least == strides[1]) return MemoryFormat::Contiguous;
    if (__builtin_mul_overflow(strides[axis], shape[axis], &least)) return MemoryFormat::Contiguous;
  }
  return candidate;
}

Dims dense_strides_like(IntSpan shape, std::span<const Dims> operands) {
  // The comparison is not transitive, so the result depends on this being an insertion sort.
  Dims order = axis_order(shape.size(), MemoryFormat::Contiguous);
  for (size_t i = 1; i < order.size(); ++i) {
    size_t moving = i;
    for (size_t before = i; before-- > 0;) {
      const int comparison = compare_axes(shape, operands, order[before], order[moving]);
      if (comparison < 0) break;
      if (comparison > 0) {
        std::swap(order[before], order[moving]);
        moving = before;
      }
    }
  }
  return strides_fastest_first(shape, order);
}

}  // namespace litevm
