// What products, transforms and factorisations share: batches of any strides, and complex numbers.
#pragma once

#include "core/context.h"
#include "core/dtypes.h"
#include "core/shape.h"
#include "ops/elementwise/kernel.h"
#include "ops/tensor/reinterpret.h"

namespace litevm::linalg {

using elementwise::real_dtype;

constexpr DType complex_dtype(DType dtype) {
  return real_dtype(dtype) == DType::Float64 ? DType::Complex128 : DType::Complex64;
}
// Float64 or complex128.
constexpr DType wide_dtype(DType dtype) {
  return is_complex(dtype) ? DType::Complex128 : DType::Float64;
}

void check_same_dtype(const Tensor& a, const Tensor& b);

Dims joined(IntSpan first, IntSpan second);
// The axes that `dims` does not name. Throws if it names one twice.
Dims other_axes(const Tensor& tensor, IntSpan dims);

// How far the element numbered `index` in row-major order lies from the first.
inline int64_t offset_of(int64_t index, IntSpan shape, IntSpan strides) {
  int64_t offset = 0;
  for (size_t axis = shape.size(); axis-- > 0 && index > 0; index /= shape[axis])
    offset += index % shape[axis] * strides[axis];
  return offset;
}

// These take tensors of at least two dimensions.
inline IntSpan batch_shape(const Tensor& matrices) {
  return matrices.shape().first(matrices.rank() - 2);
}
inline int64_t row_count(const Tensor& matrices) {
  return matrices.size(matrices.rank() - 2);
}
inline int64_t column_count(const Tensor& matrices) {
  return matrices.shape().back();
}
// An empty tensor may have any strides, so they are not used.
inline int64_t matrix_offset(const Tensor& matrices, int64_t index) {
  if (matrices.numel() == 0) return 0;
  return offset_of(index, batch_shape(matrices), matrices.strides().first(matrices.rank() - 2));
}
// A view of matrix number `index`, counting in row-major order.
Tensor matrix_at(const Tensor& matrices, int64_t index);
// A view with the batch broadcast to `batch`.
Tensor with_batch(const Tensor& matrices, IntSpan batch);

// A view with the last two dimensions exchanged. A vector stays as it is.
Tensor transposed(const Tensor& tensor);
// A view whose dimension i is `axes[i]`. Any that is left out is read at index 0.
Tensor with_axes(const Tensor& tensor, IntSpan axes);
// A view with `dims` moved to the end.
Tensor with_axes_last(const Tensor& tensor, IntSpan dims);

inline Tensor adjoint(Context& context, const Tensor& matrices) {
  return conjugate(context, transposed(matrices));
}

}  // namespace litevm::linalg
