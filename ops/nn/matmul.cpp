// Products of vectors, matrices and batches of matrices.

#include "core/copy.h"
#include "core/op_table.h"
#include "ops/nn/images.h"
#include "ops/nn/linear.h"

namespace litevm::nn {
namespace {

IntSpan batch_shape(const Tensor& matrices) {
  return matrices.shape().first(matrices.rank() - 2);
}

// The same memory with the last two dimensions exchanged. A vector stays as it is.
Tensor transposed(const Tensor& tensor) {
  const size_t rank = tensor.rank();
  if (rank == 1) return tensor;
  Dims shape = tensor.shape();
  Dims strides = tensor.strides();
  std::swap(shape[rank - 2], shape[rank - 1]);
  std::swap(strides[rank - 2], strides[rank - 1]);
  return tensor.view_with(shape, strides, tensor.offset());
}

// Matrix number `index` of `matrices`, when they are broadcast to `batch`.
Tensor matrix_at(const Tensor& matrices, IntSpan batch, int64_t index) {
  int64_t offset = matrices.offset();
  for (size_t axis = matrices.rank() - 2, target = batch.size(); axis-- > 0;) {
    const int64_t size = batch[--target];
    if (matrices.size(axis) > 1) offset += index % size * matrices.stride(axis);
    index /= size;
  }
  return matrices.view_with(matrices.shape().last(2), matrices.strides().last(2), offset);
}

// Both have at least two dimensions, and matrices that can be multiplied.
Tensor multiply_batches(const Context& context, const Tensor& self, const Tensor& other) {
  const Dims batch = broadcast_shapes(batch_shape(self), batch_shape(other));
  Dims shape = batch;
  shape.push_back(self.size(self.rank() - 2));
  shape.push_back(other.shape().back());
  const DType dtype = working_dtype(self.dtype());
  const Tensor result = context.empty(shape, dtype);
  if (self.numel() == 0 || other.numel() == 0) {
    fill(context, result, 0);
  } else {
    const Tensor left = contiguous(context, self, dtype);
    const Tensor right = transposed(cast(context, other, dtype));
    for (int64_t i = 0, count = count_elements(batch); i < count; ++i) {
      multiply_into(context, matrix_at(left, batch, i), matrix_at(right, batch, i), std::nullopt,
                    matrix_at(result, batch, i));
    }
  }
  return cast(context, result, self.dtype());
}

Tensor matmul(Context& context, const Tensor& self, const Tensor& other) {
  LITEVM_CHECK(self.rank() > 0 && other.rank() > 0,
               "both arguments to matmul need to be at least 1D, but they are {}D and {}D",
               self.rank(), other.rank());
  LITEVM_CHECK(self.dtype() == other.dtype(), "cannot multiply {} and {} tensors", self.dtype(),
               other.dtype());
  LITEVM_CHECK(self.shape().back() == other.size(other.rank() == 1 ? 0 : other.rank() - 2),
               "shapes {} and {} cannot be multiplied", self.shape(), other.shape());
  if (other.rank() <= 2) return linear(context, self, transposed(other), std::nullopt);
  if (self.rank() > 1) return multiply_batches(context, self, other);
  const Tensor rows = multiply_batches(context, add_batch(self), other);
  const Dims shape = without(rows.shape(), rows.rank() - 2);
  return rows.view_with(shape, strides_for(shape), 0);
}

Tensor bmm(Context& context, const Tensor& self, const Tensor& mat2) {
  LITEVM_CHECK(self.rank() == 3 && mat2.rank() == 3 && self.size(0) == mat2.size(0),
               "expected two 3D tensors with one batch size, got {} and {}", self.shape(),
               mat2.shape());
  return matmul(context, self, mat2);
}

constexpr std::array kRows{
    op<matmul>("aten::matmul(Tensor self, Tensor other) -> Tensor").out("out"),
    op<bmm>("aten::bmm(Tensor self, Tensor mat2) -> Tensor").out("out"),
};

}  // namespace
}  // namespace litevm::nn

namespace litevm {

extern constinit const OpTable matmul_operators{nn::kRows};

}  // namespace litevm
