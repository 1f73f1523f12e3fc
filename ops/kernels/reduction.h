// SIMD sums of float32 elements. Only short runs are added as floats; the totals are doubles.
#pragma once

#include <litevm/system.h>

#include <cstdint>

namespace litevm::kernels {

// `width` sums of `count` elements each. Either `step` or `spacing` is 1.
struct SumBlock {
  const float* data;
  int64_t width;
  int64_t spacing;  // Between the first elements of neighbouring sums.
  int64_t count;
  int64_t step;  // Between the elements of one sum.
};

// Adds each sum to its place in `totals`.
void add_sums(SimdTarget target, const SumBlock& block, double* totals);

}  // namespace litevm::kernels
