// Packed sequences: the rows of every sequence's first step, then of every second step, and so on.
#pragma once

#include <litevm/tensor.h>

#include <vector>

namespace litevm::recurrent {

// The rows at each step, once they are known never to grow and to add up to the rows of `data`.
std::vector<int64_t> read_batch_sizes(const Tensor& batch_sizes, const Tensor& data);

}  // namespace litevm::recurrent
