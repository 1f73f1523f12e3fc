// One row times a matrix whose rows are contiguous. Each weight is used once, so the aim is to keep
// up with the cache.
#pragma once

#include <litevm/system.h>

#include <cstdint>

namespace litevm::kernels {

// result[column] := bias[column] + the sum over i of row[i] * matrix[i * stride + column]
struct RowProduct {
  const float* row;
  int64_t depth;
  const float* matrix;
  int64_t stride;
  int64_t columns;
  const float* bias;  // Null: none.
  float* result;      // Overlaps none of the above.
  // The row may meet 3 or 4 matrices at once, as caches serve several streams faster than one.
  int64_t count = 1;
  int64_t matrix_step = 0;
  int64_t result_step = 0;  // Also between biases.
};

void multiply_row(SimdTarget target, const RowProduct& product);

}  // namespace litevm::kernels
