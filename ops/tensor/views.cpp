// Views that add, drop, stretch or reorder dimensions. Each shares its input's storage.

#include "ops/tensor/views.h"

#include <numeric>

#include "core/channel_slices.h"
#include "core/copy.h"
#include "ops/tensor/reinterpret.h"
#include "ops/tensor/reorder.h"

namespace litevm {
namespace {

// A view of the listed axes, in that order.
Tensor with_axes(const Tensor& self, IntSpan axes) {
  Dims shape;
  Dims strides;
  for (const int64_t axis : axes) {
    shape.push_back(self.size(axis));
    strides.push_back(self.stride(axis));
  }
  return make_view(self, shape, strides, self.offset());
}

Dims all_axes(const Tensor& self) {
  Dims axes(self.rank());
  std::iota(axes.begin(), axes.end(), 0);
  return axes;
}

Dims wrap_dims(IntSpan dims, size_t rank) {
  Dims axes;
  for (const int64_t dim : dims) axes.push_back(static_cast<int64_t>(wrap_dim(dim, rank)));
  return axes;
}

Tensor transpose_matrix(const Tensor& self) {
  LITEVM_CHECK(self.rank() <= 2, "t() expects a tensor with <= 2 dimensions, but self is {}D",
               self.rank());
  return transpose(self, 0, -1);
}

Tensor transpose_matrices(const Tensor& self) {
  LITEVM_CHECK(self.rank() != 1,
               "tensor.mT is only supported on matrices or batches of matrices. Got 1-D tensor.");
  return self.rank() == 0 ? self : transpose(self, -2, -1);
}

Tensor adjoint(Context& context, const Tensor& self) {
  return conjugate(context, transpose_matrices(self));
}

Tensor adjoint_of_matrix(Context& context, const Tensor& self) {
  LITEVM_CHECK(self.rank() == 2 || self.rank() == 0,
               "tensor.H is only supported on matrices (2-D tensors). Got {}-D tensor.",
               self.rank());
  return adjoint(context, self);
}

Tensor reverse_axes(const Tensor& self) {
  Dims axes = all_axes(self);
  std::reverse(axes.begin(), axes.end());
  return with_axes(self, axes);
}

Tensor move_dims(const Tensor& self, const Dims& source, const Dims& destination) {
  LITEVM_CHECK(source.size() == destination.size(),
               "source {} and destination {} should contain the same number of dims", source,
               destination);
  const Dims places = wrap_dims(destination, self.rank());
  const auto moved = axis_set(source, self.rank());
  const auto taken = axis_set(places, self.rank());
  if (self.rank() == 0) return alias(self);

  Dims order(self.rank());
  for (size_t i = 0; i < source.size(); ++i) order[places[i]] = source[i];
  int64_t staying = 0;
  for (size_t place = 0; place < order.size(); ++place) {
    if (taken[place]) continue;
    while (moved[staying]) ++staying;
    order[place] = staying++;
  }
  return permute(self, order);
}

Tensor squeeze_dims(const Tensor& self, const Dims& dims) {
  const auto named = axis_set(dims, self.rank());
  Dims kept;
  for (const int64_t axis : all_axes(self)) {
    if (!named[axis] || self.size(axis) != 1) kept.push_back(axis);
  }
  return with_axes(self, kept);
}

Tensor squeeze(const Tensor& self) {
  return squeeze_dims(self, all_axes(self));
}

Tensor expand_to(const Tensor& self, const Dims& size, bool /*implicit*/) {
  return expand(self, size);
}

Tensor expand_as(const Tensor& self, Activation other) {
  return expand(self, other->shape());
}

template <Tensor (*View)(const Tensor&)>
std::vector<Tensor> of_each(std::vector<Tensor> tensors) {
  for (Tensor& tensor : tensors) tensor = View(tensor);
  return tensors;
}

std::vector<Tensor> broadcast_tensors(std::vector<Tensor> tensors) {
  Dims shape;
  for (const Tensor& tensor : tensors) shape = broadcast_shapes(shape, tensor.shape());
  for (Tensor& tensor : tensors) {
    if (tensor.shape() != IntSpan(shape)) tensor = expand(tensor, shape);
  }
  return tensors;
}

Tensor reshape_alias(const Tensor& self, const Dims& size, const Dims& stride) {
  return as_strided(self, size, stride, std::nullopt);
}

// There are no gradients to detach from, and no conjugation or negation is ever pending.
Tensor same_tensor(Activation self) {
  return self.tensor;
}

Tensor set_requires_grad(Activation self, bool requires_grad) {
  LITEVM_CHECK(!requires_grad || is_floating(self->dtype()) || is_complex(self->dtype()),
               "Only Tensors of floating point and complex dtype can require gradients");
  return self.tensor;
}

constexpr std::array kRows{
    op<alias>("aten::alias(Tensor(a) self) -> Tensor(a)"),
    slicing<alias>("aten::detach(Tensor(a) self) -> Tensor(a)"),
    op<alias>("aten::data(Tensor self) -> Tensor").with(Trait::MayReturnInput),
    op<alias>("prim::data(Tensor(a) a) -> Tensor(a)"),
    op<same_tensor>("aten::detach_(Tensor(a!) self) -> Tensor(a!)"),
    op<same_tensor>("aten::resolve_conj(Tensor(a) self) -> Tensor(a)"),
    op<same_tensor>("aten::resolve_neg(Tensor(a) self) -> Tensor(a)"),
    op<same_tensor>("aten::lift_fresh(Tensor(a) self) -> Tensor(a)"),
    op<same_tensor>("aten::lift(Tensor self) -> Tensor").with(Trait::MayReturnInput),
    op<set_requires_grad>(
        "aten::requires_grad_(Tensor(a!) self, bool requires_grad=True) -> Tensor(a!)"),

    op<transpose>("aten::transpose.int(Tensor(a) self, int dim0, int dim1) -> Tensor(a)"),
    op<transpose>("aten::swapdims(Tensor(a) self, int dim0, int dim1) -> Tensor(a)"),
    op<transpose>("aten::swapaxes(Tensor(a) self, int axis0, int axis1) -> Tensor(a)"),
    op<transpose_matrix>("aten::t(Tensor(a) self) -> Tensor(a)"),
    op<transpose_matrices>("aten::mT(Tensor(a) self) -> Tensor(a)"),
    op<transpose_matrices>("aten::mT.a(Tensor(a) self) -> Tensor(a)"),
    op<reverse_axes>("aten::numpy_T(Tensor(a) self) -> Tensor(a)"),
    op<reverse_axes>("aten::numpy_T.a(Tensor(a) self) -> Tensor(a)"),
    op<permute>("aten::permute(Tensor(a) self, int[] dims) -> Tensor(a)"),
    op<move_dim>("aten::movedim.int(Tensor(a) self, int source, int destination) -> Tensor(a)"),
    op<move_dim>("aten::moveaxis.int(Tensor(a) self, int source, int destination) -> Tensor(a)"),
    op<move_dims>(
        "aten::movedim.intlist(Tensor(a) self, int[] source, int[] destination) -> Tensor(a)"),
    op<move_dims>(
        "aten::moveaxis.intlist(Tensor(a) self, int[] source, int[] destination) -> Tensor(a)"),
    op<squeeze>("aten::squeeze(Tensor(a) self) -> Tensor(a)"),
    op<squeeze_dim>("aten::squeeze.dim(Tensor(a) self, int dim) -> Tensor(a)"),
    op<squeeze_dims>("aten::squeeze.dims(Tensor(a) self, int[] dim) -> Tensor(a)"),
    op<unsqueeze>("aten::unsqueeze(Tensor(a) self, int dim) -> Tensor(a)"),
    op<expand_to>(
        "aten::expand(Tensor(a) self, SymInt[] size, *, bool implicit=False) -> Tensor(a)"),
    op<expand_as>("aten::expand_as(Tensor(a) self, Tensor other) -> Tensor(a)"),
    op<expand>("aten::broadcast_to(Tensor(a) self, SymInt[] size) -> Tensor(a)"),
    op<as_strided>("aten::as_strided(Tensor(a) self, SymInt[] size, SymInt[] stride, SymInt? "
                   "storage_offset=None) -> Tensor(a)"),
    op<reshape_alias>(
        "aten::_reshape_alias(Tensor(a) self, SymInt[] size, SymInt[] stride) -> Tensor(a)"),
    op<adjoint>("aten::adjoint(Tensor(a) self) -> Tensor(a)"),
    op<adjoint>("aten::mH(Tensor(a) self) -> Tensor(a)"),
    op<adjoint>("aten::mH.a(Tensor(a) self) -> Tensor(a)"),
    op<adjoint_of_matrix>("aten::matrix_H(Tensor(a) self) -> Tensor(a)"),
    op<adjoint_of_matrix>("aten::matrix_H.a(Tensor(a) self) -> Tensor(a)"),
    op<at_least_1d>("aten::atleast_1d(Tensor self) -> Tensor").with(Trait::MayReturnInput),
    op<of_each<at_least_1d>>("aten::atleast_1d.Sequence(Tensor[] tensors) -> Tensor[]")
        .with(Trait::MayReturnInput),
    op<at_least_2d>("aten::atleast_2d(Tensor self) -> Tensor").with(Trait::MayReturnInput),
    op<of_each<at_least_2d>>("aten::atleast_2d.Sequence(Tensor[] tensors) -> Tensor[]")
        .with(Trait::MayReturnInput),
    op<at_least_3d>("aten::atleast_3d(Tensor self) -> Tensor").with(Trait::MayReturnInput),
    op<of_each<at_least_3d>>("aten::atleast_3d.Sequence(Tensor[] tensors) -> Tensor[]")
        .with(Trait::MayReturnInput),
    op<broadcast_tensors>("aten::broadcast_tensors(Tensor[] tensors) -> Tensor[]")
        .with(Trait::MayReturnInput),

    rebinding<transpose>("aten::transpose_(Tensor(a!) self, int dim0, int dim1) -> Tensor(a!)"),
    rebinding<transpose>("aten::swapdims_(Tensor(a!) self, int dim0, int dim1) -> Tensor(a!)"),
    rebinding<transpose>("aten::swapaxes_(Tensor(a!) self, int axis0, int axis1) -> Tensor(a!)"),
    rebinding<transpose_matrix>("aten::t_(Tensor(a!) self) -> Tensor(a!)"),
    rebinding<squeeze>("aten::squeeze_(Tensor(a!) self) -> Tensor(a!)"),
    rebinding<squeeze_dim>("aten::squeeze_.dim(Tensor(a!) self, int dim) -> Tensor(a!)"),
    rebinding<squeeze_dims>("aten::squeeze_.dims(Tensor(a!) self, int[] dim) -> Tensor(a!)"),
    rebinding<unsqueeze>("aten::unsqueeze_(Tensor(a!) self, int dim) -> Tensor(a!)"),
    rebinding<as_strided>("aten::as_strided_(Tensor(a!) self, SymInt[] size, SymInt[] stride, "
                          "SymInt? storage_offset=None) -> Tensor(a!)"),

    copying<permute>("aten::permute_copy(Tensor self, int[] dims) -> Tensor")
        .out("out")
        .with(Trait::ExactOut),
    copying<alias>("aten::alias_copy(Tensor self) -> Tensor").out("out").with(Trait::ExactOut),
    copying<alias>("aten::detach_copy(Tensor self) -> Tensor").out("out").with(Trait::ExactOut),
    copying<alias>("aten::lift_fresh_copy(Tensor self) -> Tensor").out("out").with(Trait::ExactOut),
    copying<transpose>("aten::transpose_copy.int(Tensor self, int dim0, int dim1) -> Tensor")
        .out("int_out")
        .with(Trait::ExactOut),
    copying<transpose_matrix>("aten::t_copy(Tensor self) -> Tensor")
        .out("out")
        .with(Trait::ExactOut),
    copying<squeeze>("aten::squeeze_copy(Tensor self) -> Tensor").out("out").with(Trait::ExactOut),
    copying<squeeze_dim>("aten::squeeze_copy.dim(Tensor self, int dim) -> Tensor")
        .out("dim_out")
        .with(Trait::ExactOut),
    copying<squeeze_dims>("aten::squeeze_copy.dims(Tensor self, int[] dim) -> Tensor")
        .out("dims_out")
        .with(Trait::ExactOut),
    copying<unsqueeze>("aten::unsqueeze_copy(Tensor self, int dim) -> Tensor")
        .out("out")
        .with(Trait::ExactOut),
    copying<expand_to>(
        "aten::expand_copy(Tensor self, SymInt[] size, *, bool implicit=False) -> Tensor")
        .out("out")
        .with(Trait::ExactOut),
    copying<as_strided>("aten::as_strided_copy(Tensor self, SymInt[] size, SymInt[] stride, "
                        "SymInt? storage_offset=None) -> Tensor")
        .out("out")
        .with(Trait::ExactOut),
};

}  // namespace

Tensor transpose(const Tensor& self, int64_t dim0, int64_t dim1) {
  const size_t a = wrap_dim(dim0, self.rank());
  const size_t b = wrap_dim(dim1, self.rank());
  if (a == b) return alias(self);
  Dims axes = all_axes(self);
  std::swap(axes[a], axes[b]);
  return with_axes(self, axes);
}

Tensor permute(const Tensor& self, const Dims& dims) {
  LITEVM_CHECK(dims.size() == self.rank(), "expected an order of {} dimensions, got {}",
               self.rank(), dims);
  axis_set(dims, self.rank());
  return with_axes(self, wrap_dims(dims, self.rank()));
}

Tensor move_dim(const Tensor& self, int64_t source, int64_t destination) {
  return move_dims(self, {source}, {destination});
}

Tensor squeeze_dim(const Tensor& self, int64_t dim) {
  return squeeze_dims(self, {dim});
}

Tensor at_least_1d(const Tensor& self) {
  return self.rank() == 0 ? unsqueeze(self, 0) : self;
}

Tensor at_least_2d(const Tensor& self) {
  return self.rank() < 2 ? unsqueeze(at_least_1d(self), 0) : self;
}

Tensor at_least_3d(const Tensor& self) {
  return self.rank() < 3 ? unsqueeze(at_least_2d(self), -1) : self;
}

void check_no_channel_scales(const Tensor& self) {
  const auto& quantization = TensorImpl::of(self).quantization;
  LITEVM_CHECK(!quantization || !quantization->axis,
               "not implemented for tensors that are quantized per channel");
}

Tensor make_view(const Tensor& self, IntSpan shape, IntSpan strides, int64_t offset) {
  check_no_channel_scales(self);
  return self.view_with(shape, strides, offset);
}

size_t existing_axis(const Tensor& self, int64_t dim) {
  LITEVM_CHECK_AS(Index, self.rank() > 0, "Dimension specified as {} but tensor has no dimensions",
                  dim);
  return wrap_dim(dim, self.rank());
}

std::bitset<kMaxRank> axis_set(IntSpan dims, size_t rank) {
  std::bitset<kMaxRank> axes;
  for (const int64_t dim : dims) {
    const size_t axis = wrap_dim(dim, rank);
    LITEVM_CHECK(!axes[axis], "dim {} appears multiple times in the list of dims", axis);
    axes[axis] = true;
  }
  return axes;
}

Tensor alias(const Tensor& self) {
  return self.view_with(self.shape(), self.strides(), self.offset());
}

Tensor unsqueeze(const Tensor& self, int64_t dim) {
  const size_t axis = wrap_dim(dim, self.rank() + 1);
  Dims shape(self.shape());
  Dims strides(self.strides());
  strides.insert_at(axis, axis == self.rank() ? 1 : checked_mul(shape[axis], strides[axis]));
  shape.insert_at(axis, 1);
  return make_view(self, shape, strides, self.offset());
}

Tensor expand(const Tensor& self, const Dims& size) {
  LITEVM_CHECK(size.size() >= self.rank(),
               "the number of sizes provided ({}) must be greater or equal to the number of "
               "dimensions in the tensor ({})",
               size.size(), self.rank());
  const size_t added = size.size() - self.rank();
  Dims shape = size;
  Dims strides(size.size());
  for (size_t axis = 0; axis < self.rank(); ++axis) {
    int64_t& target = shape[added + axis];
    if (target == -1 || target == self.size(axis)) {
      target = self.size(axis);
      strides[added + axis] = self.stride(axis);
      continue;
    }
    LITEVM_CHECK(self.size(axis) == 1,
                 "The expanded size of the tensor ({}) must match the existing size ({}) at "
                 "non-singleton dimension {}.  Target sizes: {}.  Tensor sizes: {}",
                 target, self.size(axis), added + axis, size, self.shape());
  }
  for (size_t axis = added; axis-- > 0 && self.rank() > 0;) {
    if (shape[axis] == 1) strides[axis] = checked_mul(shape[axis + 1], strides[axis + 1]);
  }
  return make_view(self, shape, strides, self.offset());
}

Tensor as_strided(const Tensor& self, const Dims& size, const Dims& stride,
                  std::optional<int64_t> storage_offset) {
  return make_view(self, size, stride, storage_offset.value_or(self.offset()));
}

void detail::rebind_to_view(Context&, const Tensor& self, Value& result) {
  const TensorImpl& view = TensorImpl::of(result.as_tensor());
  TensorImpl::of(self).rebind(view.storage, view.shape, view.strides, view.offset);
  result = self;
}

void detail::slice_or_settle(BoxedOperator view, Context& context, Arguments arguments,
                             Value* results) {
  const Tensor& self = arguments[0].as_tensor();
  const auto becomes_slice = [&](Value& piece) {
    Tensor slice = as_channel_slice(self, piece.as_tensor());
    if (!slice.defined()) return false;
    piece = std::move(slice);
    return true;
  };
  if (self.dtype() == DType::Float32) {
    const Value seen = stand_in(self);
    SmallVector<const Value*, 8> pointers(arguments.pointers());
    pointers[0] = &seen;
    Value pieces;
    view(context, Arguments({pointers.data(), pointers.size()}), &pieces);
    const std::span<Value> each =
        pieces.is_list() ? std::span<Value>(pieces.as_list().items()) : std::span(&pieces, 1);
    if (std::all_of(each.begin(), each.end(), becomes_slice)) {
      *results = std::move(pieces);
      return;
    }
  }
  view(context, arguments, results);
}

void detail::copy_view(Context& context, const Tensor& self, Value& result) {
  if (result.is_list()) {
    for (Value& piece : result.as_list().items()) copy_view(context, self, piece);
  } else {
    result = clone(context, result.as_tensor(), MemoryFormat::Contiguous);
  }
}

extern constinit const OpTable view_operators = selected<kRows>();

}  // namespace litevm
