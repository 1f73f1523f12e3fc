// Arithmetic on shapes and strides. Sizes may come from a file, so products are checked.
#pragma once

#include <litevm/tensor.h>

#include "core/check.h"
#include "core/small_vector.h"

namespace litevm {

using Dims = SmallVector<int64_t, 6>;

constexpr size_t kMaxRank = 64;

inline int64_t checked_add(int64_t a, int64_t b) {
  int64_t sum = 0;
  LITEVM_CHECK(!__builtin_add_overflow(a, b, &sum), "size {} + {} overflows", a, b);
  return sum;
}

inline int64_t checked_mul(int64_t a, int64_t b) {
  int64_t product = 0;
  LITEVM_CHECK(!__builtin_mul_overflow(a, b, &product), "size {} * {} overflows", a, b);
  return product;
}

// The number of elements. Throws for a negative size, too many dimensions or an overflow.
int64_t count_elements(IntSpan shape);

// Elements from the first to the last that a view reaches, both included; 0 if it is empty.
int64_t span_of(IntSpan shape, IntSpan strides);

// A dimension as an index from the front. A 0-d tensor accepts -1 and 0.
size_t wrap_dim(int64_t dim, size_t rank);

Dims without(IntSpan dims, size_t axis);

Dims broadcast_shapes(IntSpan a, IntSpan b);

// Strides that read a tensor as if it had the broadcast shape `target`.
Dims broadcast_strides(IntSpan shape, IntSpan strides, IntSpan target);

// The strides of a new tensor in that format.
Dims strides_for(IntSpan shape, MemoryFormat format = MemoryFormat::Contiguous);

// Tensor.is_contiguous: the strides of size-1 dimensions do not count.
bool has_format(IntSpan shape, IntSpan strides, MemoryFormat format);

// Whether the elements fill one block exactly once, in any order of dimensions.
bool is_dense(IntSpan shape, IntSpan strides);

// The format that PyTorch's convolutions and pooling give the result for such an input.
MemoryFormat suggest_format(IntSpan shape, IntSpan strides);

// Dense strides for a result of `shape`, ordering its dimensions as the operands do, with earlier
// operands winning. These are the strides of PyTorch's element-wise results. Each operand is given
// as its broadcast strides.
Dims dense_strides_like(IntSpan shape, std::span<const Dims> operands);

}  // namespace litevm
