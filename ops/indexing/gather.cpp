#include "ops/indexing/gather.h"

#include "core/copy.h"
#include "ops/tensor/reorder.h"
#include "ops/tensor/reshape.h"
#include "ops/tensor/views.h"

namespace litevm::indexing {
namespace {

void check_index_dtype(const Tensor& index) {
  LITEVM_CHECK(is_index_dtype(index.dtype()), "Expected dtype int32 or int64 for index, got {}",
               index.dtype());
}

Tensor take_slices(const Context& context, const Tensor& self, size_t axis, const Tensor& index) {
  // Which error PyTorch raises depends on the path that it takes.
  const bool is_plain_error = self.rank() > 1 && (axis == 1 || self.numel() == 0);
  const Selection slices = select_slices(context, self, axis, index,
                                         is_plain_error ? ErrorKind::Operator : ErrorKind::Index);
  return take(context, slices, strides_for(slices.base.shape()));
}

// The other arguments matter only to gradients.
Tensor embedding(Context& context, const Tensor& weight, const Tensor& indices,
                 int64_t /*padding_idx*/, bool /*scale_grad_by_freq*/, bool /*sparse*/) {
  LITEVM_CHECK(weight.rank() == 2, "'weight' must be 2-D, got shape {}", weight.shape());
  return take_slices(context, weight, 0, indices);
}

Tensor take_flat(Context& context, const Tensor& self, const Tensor& index) {
  return take(context, select_flat(context, self, index), strides_for(index.shape()));
}

// As gather, but the two tensors broadcast in the other dimensions.
Tensor take_along_dim(Context& context, const Tensor& self, const Tensor& indices,
                      std::optional<int64_t> dim) {
  LITEVM_CHECK(indices.dtype() == DType::Int64, "dtype of indices should be Long but got {}",
               indices.dtype());
  if (!dim)
    return gather(context, reshape(context, self, {self.numel()}), 0,
                  reshape(context, indices, {indices.numel()}));
  LITEVM_CHECK(self.rank() == indices.rank(),
               "input and indices should have the same number of dimensions, but got {} and {}",
               self.rank(), indices.rank());
  const size_t axis = existing_axis(self, *dim);
  Dims shape = broadcast_shapes(without(self.shape(), axis), without(indices.shape(), axis));
  shape.insert_at(axis, -1);
  // Any index wraps around, however far outside it lies.
  const Tensor wrapped = clone(context, indices, MemoryFormat::Contiguous);
  if (const int64_t size = self.size(axis); size > 0) {
    for (int64_t& index : std::span(wrapped.data<int64_t>(), wrapped.numel())) {
      index %= size;
      if (index < 0) index += size;
    }
  }
  return gather(context, expand(self, shape), *dim, expand(wrapped, shape));
}

constexpr std::array kRows{
    op<index_select>("aten::index_select(Tensor self, int dim, Tensor index) -> Tensor")
        .out("out")
        .with(Trait::ExactOut),
    op<embedding>("aten::embedding(Tensor weight, Tensor indices, SymInt padding_idx=-1, bool "
                  "scale_grad_by_freq=False, bool sparse=False) -> Tensor")
        .out("out"),
    op<gather>(
        "aten::gather(Tensor self, int dim, Tensor index, *, bool sparse_grad=False) -> Tensor")
        .out("out")
        .with(Trait::ExactOut),
    op<take_flat>("aten::take(Tensor self, Tensor index) -> Tensor")
        .out("out")
        .with(Trait::ExactOut),
    op<take_along_dim>("aten::take_along_dim(Tensor self, Tensor indices, int? dim=None) -> Tensor")
        .out("out")
        .with(Trait::ExactOut),
};

}  // namespace

void check_covers(const Tensor& tensor, std::string_view name, const Tensor& index,
                  std::optional<size_t> free_axis) {
  LITEVM_CHECK(
      index.rank() == tensor.rank(),
      "Index tensor must have the same number of dimensions as {} tensor, got shapes {} and {}",
      name, index.shape(), tensor.shape());
  for (size_t axis = 0; axis < index.rank(); ++axis) {
    LITEVM_CHECK(axis == free_axis || index.size(axis) <= tensor.size(axis),
                 "Expected index {} to be no larger than {} {} in dimension {}", index.shape(),
                 name, tensor.shape(), axis);
  }
}

Selection select_slices(const Context& context, const Tensor& self, size_t axis,
                        const Tensor& index, ErrorKind error, bool counts_from_end) {
  check_index_dtype(index);
  Tensor offsets = zero_offsets(context, index.shape());
  add_offsets(context, offsets, index,
              {axis, self.size(axis), self.stride(axis), counts_from_end, error});
  Dims shape = without(self.shape(), axis);
  Dims strides = without(self.strides(), axis);
  for (size_t i = 0; i < index.rank(); ++i) {
    shape.insert_at(axis + i, index.size(i));
    strides.insert_at(axis + i, 0);
  }
  while (axis + offsets.rank() < shape.size()) offsets = unsqueeze(offsets, -1);
  return {make_view(self, shape, strides, self.offset()), offsets};
}

Selection select_flat(const Context& context, const Tensor& self, const Tensor& index) {
  LITEVM_CHECK(index.dtype() == DType::Int64, "Expected a long tensor for index, but got {}",
               index.dtype());
  const Tensor offsets = zero_offsets(context, index.shape());
  add_offsets(context, offsets, index, {0, self.numel(), 1, true});
  if (!self.is_contiguous()) {
    for (int64_t& offset : std::span(offsets.data<int64_t>(), offsets.numel())) {
      int64_t rest = std::exchange(offset, 0);
      for (size_t axis = self.rank(); axis-- > 0; rest /= self.size(axis))
        offset += rest % self.size(axis) * self.stride(axis);
    }
  }
  return {make_view(self, index.shape(), Dims(index.rank()), self.offset()), offsets};
}

Selection select_elements(const Context& context, const Tensor& self, size_t axis,
                          const Tensor& index) {
  check_index_dtype(index);
  check_covers(self, "self", index, axis);
  const Tensor offsets = zero_offsets(context, index.shape());
  add_offsets(context, offsets, index,
              {axis, self.size(axis), self.stride(axis), false, ErrorKind::Operator});
  Dims strides(self.strides());
  strides[axis] = 0;
  return {make_view(self, index.shape(), strides, self.offset()), offsets};
}

Tensor index_select(Context& context, const Tensor& self, int64_t dim, const Tensor& index) {
  const size_t axis = wrap_dim(dim, self.rank());
  LITEVM_CHECK_AS(Index, index.rank() <= 1,
                  "index_select(): Index is supposed to be a vector, got shape {}", index.shape());
  if (self.rank() > 0) return take_slices(context, self, axis, at_least_1d(index));
  LITEVM_CHECK(index.numel() == 1,
               "index_select(): Index to scalar can have only 1 value, got {} value(s)",
               index.numel());
  return take_slices(context, at_least_1d(self), 0, index.view_with({}, {}, index.offset()));
}

Tensor gather(Context& context, const Tensor& self, int64_t dim, const Tensor& index,
              bool /*sparse_grad*/) {
  const size_t axis = wrap_dim(dim, self.rank());
  if (index.numel() == 0) return context.empty(index.shape(), self.dtype());
  const Selection selection = select_elements(context, at_least_1d(self), axis, at_least_1d(index));
  const Tensor result = take(context, selection, strides_for(selection.base.shape()));
  return index.rank() == 0 ? result.view_with({}, {}, 0) : result;
}

}  // namespace litevm::indexing

namespace litevm {

extern constinit const OpTable gather_operators = selected<indexing::kRows>();

}  // namespace litevm
