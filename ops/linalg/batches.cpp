#include "ops/linalg/batches.h"

#include "ops/tensor/reorder.h"
#include "ops/tensor/views.h"

namespace litevm::linalg {

void check_same_dtype(const Tensor& a, const Tensor& b) {
  LITEVM_CHECK(a.dtype() == b.dtype(), "expected tensors of one dtype, got {} and {}", a.dtype(),
               b.dtype());
}

Dims joined(IntSpan first, IntSpan second) {
  Dims dims = first;
  dims.append(second.begin(), second.end());
  return dims;
}

Dims other_axes(const Tensor& tensor, IntSpan dims) {
  const std::bitset<kMaxRank> is_named = axis_set(dims, tensor.rank());
  Dims axes;
  for (size_t axis = 0; axis < tensor.rank(); ++axis) {
    if (!is_named[axis]) axes.push_back(static_cast<int64_t>(axis));
  }
  return axes;
}

Tensor matrix_at(const Tensor& matrices, int64_t index) {
  return make_view(matrices, matrices.shape().last(2), matrices.strides().last(2),
                   matrices.offset() + matrix_offset(matrices, index));
}

Tensor with_batch(const Tensor& matrices, IntSpan batch) {
  const Dims shape = joined(batch, matrices.shape().last(2));
  return matrices.view_with(shape, broadcast_strides(matrices.shape(), matrices.strides(), shape),
                            matrices.offset());
}

Tensor transposed(const Tensor& tensor) {
  const size_t rank = tensor.rank();
  if (rank == 1) return tensor;
  Dims shape = tensor.shape();
  Dims strides = tensor.strides();
  std::swap(shape[rank - 2], shape[rank - 1]);
  std::swap(strides[rank - 2], strides[rank - 1]);
  return tensor.view_with(shape, strides, tensor.offset());
}

Tensor with_axes(const Tensor& tensor, IntSpan axes) {
  Dims shape;
  Dims strides;
  for (const int64_t axis : axes) {
    shape.push_back(tensor.size(axis));
    strides.push_back(tensor.stride(axis));
  }
  return tensor.view_with(shape, strides, tensor.offset());
}

Tensor with_axes_last(const Tensor& tensor, IntSpan dims) {
  return permute(tensor, joined(other_axes(tensor, dims), dims));
}

}  // namespace litevm::linalg
