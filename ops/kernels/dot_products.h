// A matrix that is not packed times a vector, which is as quick as memory can deliver the matrix.
#pragma once

#include <litevm/system.h>

#include <cstdint>

namespace litevm::kernels {

// result[row] := the dot product of `vector` and that row of the matrix.
void multiply_vector(SimdTarget target, const float* matrix, int64_t rows, int64_t row_stride,
                     const float* vector, int64_t length, float* result);

}  // namespace litevm::kernels
