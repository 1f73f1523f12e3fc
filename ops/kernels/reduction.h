// SIMD loops that reduce float32 elements.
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

// Adds each sum to its place in `totals`. Only short runs are added as floats.
void add_sums(SimdTarget target, const SumBlock& block, double* totals);
// The same for the squares of the elements.
void add_squares(SimdTarget target, const SumBlock& block, double* totals);

// The index of the first NaN, or failing that of the first largest (or smallest) of `count` > 0
// adjacent elements.
int64_t find_extreme(SimdTarget target, const float* data, int64_t count, bool largest);
// The same for each column of a block whose `spacing` is 1, with the element itself in `best`.
// `count` must be positive and fit an int32_t.
void find_column_extremes(SimdTarget target, const SumBlock& block, bool largest, float* best,
                          int32_t* rows);

}  // namespace litevm::kernels
