#include "ops/kernels/dot_products.h"

#include "ops/kernels/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/kernels/dot_products.cpp"
#include <hwy/foreach_target.h>

#include "ops/kernels/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace litevm::kernels::HWY_NAMESPACE {
namespace {

template <int Rows>
HWY_INLINE void dot_rows(const float* matrix, int64_t row_stride, const float* vector,
                         int64_t length, float* result, bool has_more) {
  constexpr uintptr_t kLineBytes = 64;
  const Floats d;
  Vector sums[Rows];
  LITEVM_UNROLLED for (int r = 0; r < Rows; ++r) sums[r] = hn::Zero(d);
  // Rows are too short for a CPU's own prefetching to get under way, so the next ones are asked
  // for.
  uintptr_t next = reinterpret_cast<uintptr_t>(matrix);
  if (has_more && row_stride == length) next += Rows * length * sizeof(float);
  const int64_t whole = length - length % kLanes;
  for (int64_t i = 0; i < whole; i += kLanes, next += sizeof(sums)) {
    LITEVM_UNROLLED for (uintptr_t at = 0; at < sizeof(sums); at += kLineBytes)
        __builtin_prefetch(reinterpret_cast<const void*>(next + at), 0, 2);
    const Vector input = hn::LoadU(d, vector + i);
    LITEVM_UNROLLED for (int r = 0; r < Rows; ++r) {
      sums[r] = hn::MulAdd(input, hn::LoadU(d, matrix + r * row_stride + i), sums[r]);
    }
  }
  LITEVM_UNROLLED for (int r = 0; r < Rows; ++r) result[r] =
      hn::GetLane(hn::SumOfLanes(d, sums[r]));
  for (int64_t i = whole; i < length; ++i) {
    for (int r = 0; r < Rows; ++r) result[r] += vector[i] * matrix[r * row_stride + i];
  }
}

void multiply_by_vector(const float* matrix, int64_t rows, int64_t row_stride, const float* vector,
                        int64_t length, float* result) {
  constexpr int kRows = 8;
  int64_t row = 0;
  for (; row + kRows <= rows; row += kRows)
    dot_rows<kRows>(matrix + row * row_stride, row_stride, vector, length, result + row,
                    row + 2 * kRows <= rows);
  for (; row < rows; ++row)
    dot_rows<1>(matrix + row * row_stride, 0, vector, length, result + row, false);
}

}  // namespace
}  // namespace litevm::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace litevm::kernels {

void multiply_vector(SimdTarget target, const float* matrix, int64_t rows, int64_t row_stride,
                     const float* vector, int64_t length, float* result) {
  LITEVM_DISPATCH(target, multiply_by_vector)(matrix, rows, row_stride, vector, length, result);
}

}  // namespace litevm::kernels
#endif
