// Packed sequences: the rows of every sequence's first step, then of every second step, and so on.
#pragma once

#include "core/context.h"

namespace litevm::recurrent {

// The elements of a contiguous int64 tensor, which must outlive them.
inline IntSpan counts_in(const Tensor& tensor) {
  return IntSpan(tensor.data<int64_t>(), tensor.numel());
}

// A contiguous copy of the rows at each step, once they are known never to grow and to add up to
// the rows of `data`.
Tensor read_batch_sizes(const Context& context, const Tensor& batch_sizes, const Tensor& data);

}  // namespace litevm::recurrent
