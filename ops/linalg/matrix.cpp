#include "ops/linalg/matrix.h"

#include "ops/tensor/slices.h"

namespace litevm::linalg {

void check_matrices(const Tensor& tensor) {
  LITEVM_CHECK(tensor.rank() >= 2, "the input must have at least 2 dimensions, got shape {}",
               tensor.shape());
  const DType real = real_dtype(tensor.dtype());
  LITEVM_CHECK(real == DType::Float32 || real == DType::Float64,
               "expected a float32, float64 or complex tensor, got {}", tensor.dtype());
}

void check_square(const Tensor& tensor) {
  check_matrices(tensor);
  LITEVM_CHECK(row_count(tensor) == column_count(tensor),
               "expected batches of square matrices, but they are {} by {} matrices",
               row_count(tensor), column_count(tensor));
}

Tensor empty_matrices(const Context& context, IntSpan batch, int64_t rows, int64_t columns,
                      DType dtype) {
  return transposed(context.empty(joined(batch, {columns, rows}), dtype));
}

Tensor identities(const Context& context, IntSpan batch, int64_t rows, int64_t columns,
                  DType dtype) {
  Tensor result = empty_matrices(context, batch, rows, columns, dtype);
  fill(context, result, 0);
  fill(context, diagonal(result, 0, -2, -1), 1);
  return result;
}

Tensor column_major(const Context& context, const Tensor& matrices, DType dtype) {
  Tensor result = empty_matrices(context, batch_shape(matrices), row_count(matrices),
                                 column_count(matrices), dtype);
  copy_into(context, result, matrices);
  return result;
}

void keep_triangle(const Context& context, const Tensor& work, Triangle kept) {
  for_each_matrix(context, work, [&]<class T>(Matrix<T> a, int64_t) {
    for (int64_t j = 0; j < a.columns; ++j) {
      T* column = a.column(j);
      if (kept == Triangle::Lower)
        std::fill_n(column, std::min(j, a.rows), T{});
      else
        std::fill(column + std::min(j + 1, a.rows), column + a.rows, T{});
    }
  });
}

bool is_vector_batch(const Tensor& a, const Tensor& b) {
  return b.rank() == 1 || b.shape() == a.shape().first(a.rank() - 1);
}

}  // namespace litevm::linalg
