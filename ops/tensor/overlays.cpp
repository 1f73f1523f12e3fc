// Tensors made by writing through a view: into a copy of another tensor, or onto a diagonal.

#include "core/copy.h"
#include "ops/creation/zeros.h"
#include "ops/tensor/checks.h"
#include "ops/tensor/reshape.h"
#include "ops/tensor/slices.h"
#include "ops/tensor/views.h"

namespace litevm {
namespace {

// The copy has the same place in a copy of the whole storage, so any view of it means the same.
Tensor clone_with_storage(const Context& context, const Tensor& self) {
  check_not_quantized(self);
  for (size_t axis = 0; axis < self.rank(); ++axis) {
    if (self.stride(axis) == 0 && self.size(axis) > 1) return clone(context, self);
  }
  const Storage& storage = storage_of(self);
  const Ref<Storage> copy = context.allocate(storage.size());
  std::copy_n(storage.data(), storage.size(), copy->data());
  return TensorImpl::make(copy, self.dtype(), self.shape(), self.strides(), self.offset());
}

// A copy of `self` in which the view's elements are those of `source`.
template <auto View, class... Where>
Tensor overlay(Context& context, const Tensor& self, const Tensor& source, Where... where) {
  Tensor result = clone_with_storage(context, self);
  const Tensor part = View(result, where...);
  LITEVM_CHECK(
      part.shape() == source.shape(),
      "expected src to have a size equal to the slice of self. src size = {}, slice size = {}",
      source.shape(), part.shape());
  copy_into(context, part, source);
  return result;
}

Tensor diag_embed(Context& context, const Tensor& self, int64_t offset, int64_t dim1,
                  int64_t dim2) {
  const size_t rows = wrap_dim(dim1, self.rank() + 1);
  const size_t columns = wrap_dim(dim2, self.rank() + 1);
  LITEVM_CHECK(rows != columns, "diagonal dimensions cannot be identical {}, {}", dim1, dim2);
  const int64_t side = checked_add(self.shape().back(), checked_mul(offset, offset < 0 ? -1 : 1));
  Dims shape = without(self.shape(), self.rank() - 1);
  shape.insert_at(std::min(rows, columns), side);
  shape.insert_at(std::max(rows, columns), side);
  Tensor result = zeros(context, shape, self.dtype());
  copy_into(context, diagonal(result, offset, dim1, dim2), self);
  return result;
}

Tensor diag(Context& context, const Tensor& self, int64_t offset) {
  LITEVM_CHECK(self.rank() == 1 || self.rank() == 2, "diag(): Supports 1D or 2D tensors. Got {}D",
               self.rank());
  if (self.rank() == 1) return diag_embed(context, self, offset, 0, 1);
  return clone(context, diagonal(self, offset, 0, 1));
}

Tensor diagflat(Context& context, const Tensor& self, int64_t offset) {
  return diag(context, reshape(context, self, {self.numel()}), offset);
}

// With `wrap`, a tall matrix's diagonal starts again after a gap of one row.
Tensor fill_diagonal(Context& context, const Tensor& self, const Scalar& value, bool wrap) {
  LITEVM_CHECK(self.rank() > 1, "dimensions must larger than 1, got shape {}", self.shape());
  check_fits(value, self.dtype());
  const int64_t rows = self.size(0);
  const int64_t columns = self.size(1);
  int64_t stride = 0;
  for (size_t axis = 0; axis < self.rank(); ++axis) {
    LITEVM_CHECK(self.rank() == 2 || self.size(axis) == rows,
                 "all dimensions of input must be of equal length, got shape {}", self.shape());
    stride = checked_add(stride, self.stride(axis));
  }
  if (self.numel() == 0) return self;
  for (int64_t row = 0; row < (wrap ? rows : 1); row += std::min(columns, rows - row - 1) + 1) {
    context.check_deadline();
    fill(context,
         self.view_with({std::min(rows - row, columns)}, {stride},
                        self.offset() + row * self.stride(0)),
         value);
  }
  return self;
}

using MaybeInt = std::optional<int64_t>;

constexpr std::array kRows{
    op<overlay<select, int64_t, int64_t>>(
        "aten::select_scatter(Tensor self, Tensor src, int dim, SymInt index) -> Tensor")
        .out("out"),
    op<overlay<slice, int64_t, MaybeInt, MaybeInt, int64_t>>(
        "aten::slice_scatter(Tensor self, Tensor src, int dim=0, SymInt? start=None, SymInt? "
        "end=None, SymInt step=1) -> Tensor")
        .out("out"),
    op<overlay<diagonal, int64_t, int64_t, int64_t>>(
        "aten::diagonal_scatter(Tensor self, Tensor src, int offset=0, int dim1=0, int dim2=1) -> "
        "Tensor")
        .out("out"),
    op<overlay<as_strided, Dims, Dims, MaybeInt>>(
        "aten::as_strided_scatter(Tensor self, Tensor src, SymInt[] size, SymInt[] stride, SymInt? "
        "storage_offset=None) -> Tensor")
        .out("out"),
    op<diag_embed>(
        "aten::diag_embed(Tensor self, int offset=0, int dim1=-2, int dim2=-1) -> Tensor")
        .out("out"),
    op<diag>("aten::diag(Tensor self, int diagonal=0) -> Tensor").out("out"),
    op<diagflat>("aten::diagflat(Tensor self, int offset=0) -> Tensor"),
    op<fill_diagonal>(
        "aten::fill_diagonal_(Tensor(a!) self, Scalar fill_value, bool wrap=False) -> Tensor(a!)"),
};

}  // namespace

extern constinit const OpTable overlay_operators = selected<kRows>();

}  // namespace litevm
