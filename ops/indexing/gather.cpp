// Reading and writing at positions along one dimension.

#include "ops/indexing/selection.h"
#include "ops/tensor/destination.h"
#include "ops/tensor/views.h"

namespace litevm::indexing {
namespace {

Tensor at_least_1d(const Tensor& tensor) {
  return tensor.rank() == 0 ? unsqueeze(tensor, 0) : tensor;
}

void check_index_dtype(const Tensor& index) {
  LITEVM_CHECK(is_index_dtype(index.dtype()), "Expected dtype int32 or int64 for index, got {}",
               index.dtype());
}

Tensor checked_offsets(const Context& context, const Tensor& self, size_t axis, const Tensor& index,
                       ErrorKind error) {
  Tensor offsets = zero_offsets(context, index.shape());
  add_offsets(context, offsets, index, {axis, self.size(axis), self.stride(axis), false, error});
  return offsets;
}

// Whole slices of `self`, with the dimensions of `index` in the place of `axis`.
Tensor take_slices(const Context& context, const Tensor& self, size_t axis, const Tensor& index) {
  check_index_dtype(index);
  // Which error PyTorch raises depends on the path that it takes.
  const bool is_plain_error = self.rank() > 1 && (axis == 1 || self.numel() == 0);
  Tensor offsets = checked_offsets(context, self, axis, index,
                                   is_plain_error ? ErrorKind::Operator : ErrorKind::Index);
  Dims shape = without(self.shape(), axis);
  Dims strides = without(self.strides(), axis);
  for (size_t i = 0; i < index.rank(); ++i) {
    shape.insert_at(axis + i, index.size(i));
    strides.insert_at(axis + i, 0);
  }
  while (axis + offsets.rank() < shape.size()) offsets = unsqueeze(offsets, -1);
  return take(context, {make_view(self, shape, strides, self.offset()), offsets},
              strides_for(shape));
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

// The other arguments matter only to gradients.
Tensor embedding(Context& context, const Tensor& weight, const Tensor& indices,
                 int64_t /*padding_idx*/, bool /*scale_grad_by_freq*/, bool /*sparse*/) {
  LITEVM_CHECK(weight.rank() == 2, "'weight' must be 2-D, got shape {}", weight.shape());
  return take_slices(context, weight, 0, indices);
}

// Throws unless `index` fits inside `tensor` in every dimension but `free_axis`.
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

// One element for each index, at the index's own position in the other dimensions. Neither tensor
// is 0-d.
Selection select_elements(const Context& context, const Tensor& self, size_t axis,
                          const Tensor& index) {
  check_index_dtype(index);
  check_covers(self, "self", index, axis);
  const Tensor offsets = checked_offsets(context, self, axis, index, ErrorKind::Operator);
  Dims strides(self.strides());
  strides[axis] = 0;
  return {make_view(self, index.shape(), strides, self.offset()), offsets};
}

Tensor gather(Context& context, const Tensor& self, int64_t dim, const Tensor& index,
              bool /*sparse_grad*/) {
  const size_t axis = wrap_dim(dim, self.rank());
  if (index.numel() == 0) return context.empty(index.shape(), self.dtype());
  const Selection selection = select_elements(context, at_least_1d(self), axis, at_least_1d(index));
  const Tensor result = take(context, selection, strides_for(selection.base.shape()));
  return index.rank() == 0 ? result.view_with({}, {}, 0) : result;
}

Tensor scatter(Context& context, Activation self, int64_t dim, const Tensor& index,
               const Tensor& source, Combine combine) {
  const size_t axis = wrap_dim(dim, self->rank());
  LITEVM_CHECK(source.dtype() == self->dtype(),
               "Expected self.dtype to be equal to src.dtype, got {} and {}", self->dtype(),
               source.dtype());
  Tensor result = destination_for(context, self, MemoryFormat::Contiguous);
  check_writable(result);
  check_no_overlap(result, index);
  check_no_overlap(result, source);
  if (index.numel() == 0) return result;

  const Tensor positions = at_least_1d(index);
  const Tensor values = at_least_1d(source);
  check_covers(values, "src", positions, std::nullopt);
  put(context, select_elements(context, at_least_1d(result), axis, positions),
      values.view_with(positions.shape(), values.strides(), values.offset()), combine);
  return result;
}

Tensor scatter_number(Context& context, Activation self, int64_t dim, const Tensor& index,
                      const Scalar& value, Combine combine) {
  if (index.numel() > 0) check_fits(value, self->dtype());
  const Tensor source = expand(scalar_tensor(context, value, self->dtype()), index.shape());
  return scatter(context, self, dim, index, source, combine);
}

Combine combine_named(const std::string& name) {
  LITEVM_CHECK(name == "add" || name == "multiply",
               "reduce argument must be either add or multiply, got {}", Value(name));
  return name == "add" ? Combine::Add : Combine::Multiply;
}

template <Combine How>
Tensor scatter_tensor(Context& context, Activation self, int64_t dim, const Tensor& index,
                      const Tensor& source) {
  return scatter(context, self, dim, index, source, How);
}

Tensor scatter_value(Context& context, Activation self, int64_t dim, const Tensor& index,
                     const Scalar& value) {
  return scatter_number(context, self, dim, index, value, Combine::Replace);
}

Tensor reduce_tensor(Context& context, Activation self, int64_t dim, const Tensor& index,
                     const Tensor& source, const std::string& reduce) {
  return scatter(context, self, dim, index, source, combine_named(reduce));
}

Tensor reduce_value(Context& context, Activation self, int64_t dim, const Tensor& index,
                    const Scalar& value, const std::string& reduce) {
  return scatter_number(context, self, dim, index, value, combine_named(reduce));
}

constexpr std::array kRows{
    op<index_select>("aten::index_select(Tensor self, int dim, Tensor index) -> Tensor").out("out"),
    op<embedding>("aten::embedding(Tensor weight, Tensor indices, SymInt padding_idx=-1, bool "
                  "scale_grad_by_freq=False, bool sparse=False) -> Tensor")
        .out("out"),
    op<gather>(
        "aten::gather(Tensor self, int dim, Tensor index, *, bool sparse_grad=False) -> Tensor")
        .out("out"),
    op<scatter_tensor<Combine::Replace>>(
        "aten::scatter.src(Tensor self, int dim, Tensor index, Tensor src) -> Tensor")
        .in_place()
        .out("src_out"),
    op<scatter_value>(
        "aten::scatter.value(Tensor self, int dim, Tensor index, Scalar value) -> Tensor")
        .in_place()
        .out("value_out"),
    op<reduce_tensor>("aten::scatter.reduce(Tensor self, int dim, Tensor index, Tensor src, *, str "
                      "reduce) -> Tensor")
        .in_place()
        .out("reduce_out"),
    op<reduce_value>("aten::scatter.value_reduce(Tensor self, int dim, Tensor index, Scalar value, "
                     "*, str reduce) -> Tensor")
        .in_place()
        .out("value_reduce_out"),
    op<scatter_tensor<Combine::Add>>(
        "aten::scatter_add(Tensor self, int dim, Tensor index, Tensor src) -> Tensor")
        .in_place()
        .out("out"),
};

}  // namespace
}  // namespace litevm::indexing

namespace litevm {

extern constinit const OpTable gather_operators{indexing::kRows};

}  // namespace litevm
