#include "ops/tensor/join.h"

#include "core/out.h"
#include "ops/tensor/destination.h"
#include "ops/tensor/reshape.h"
#include "ops/tensor/views.h"

namespace litevm {
namespace {

// Shape [0] once stood for every empty tensor, so it may be joined to any other.
bool is_skipped(const Activation& tensor) {
  return tensor->shape() == IntSpan{0};
}

Dims joined_shape(const std::vector<Activation>& tensors, IntSpan first, size_t axis) {
  Dims shape(first);
  shape[axis] = 0;
  for (size_t i = 0; i < tensors.size(); ++i) {
    if (is_skipped(tensors[i])) continue;
    const IntSpan own = tensors[i]->shape();
    LITEVM_CHECK(own.size() == first.size(),
                 "Tensors must have same number of dimensions: got {} and {}", first.size(),
                 own.size());
    LITEVM_CHECK(without(own, axis) == without(first, axis),
                 "Sizes of tensors must match except in dimension {}. Expected {} but got {} for "
                 "tensor number {} in the list.",
                 axis, first, own, i);
    shape[axis] = checked_add(shape[axis], own[axis]);
  }
  return shape;
}

// Channels-last only if every input is.
Tensor empty_joined(const Context& context, const std::vector<Activation>& tensors, IntSpan shape) {
  DType dtype = tensors.front()->dtype();
  MemoryFormat format = apparent_format(tensors.front().tensor);
  bool has_relaid = false;
  for (const Activation& each : tensors) {
    dtype = promote_types(dtype, each->dtype());
    if (apparent_format(each.tensor) != format) format = MemoryFormat::Contiguous;
    has_relaid |= is_relaid(each.tensor);
  }
  return has_relaid ? empty_channels_last(context, shape, dtype, format)
                    : context.empty(shape, dtype, format);
}

Tensor stack(Context& context, const std::vector<Tensor>& tensors, int64_t dim) {
  LITEVM_CHECK(!tensors.empty(), "stack expects a non-empty TensorList");
  Dims shape(tensors.front().shape());
  const auto axis = static_cast<int64_t>(wrap_dim(dim, shape.size() + 1));
  // Joining along an existing dimension, where there is one, keeps PyTorch's order in memory.
  const bool is_last = axis == std::ssize(shape);
  std::vector<Tensor> parts;
  for (const Tensor& tensor : tensors) {
    LITEVM_CHECK(
        tensor.shape() == IntSpan(shape),
        "stack expects each tensor to be equal size, but got {} at entry 0 and {} at entry {}",
        shape, tensor.shape(), parts.size());
    parts.push_back(is_last ? unsqueeze(tensor, axis) : tensor);
  }
  shape.insert_at(axis, std::ssize(tensors));
  return reshape(context, cat(context, {parts.begin(), parts.end()}, axis), shape);
}

// Not the derived form, since an `out` of another shape becomes contiguous whatever the inputs are.
Tensor stack_out(Context& context, const std::vector<Tensor>& tensors, int64_t dim,
                 const Tensor& out) {
  return store_out(context, out, contiguous(context, stack(context, tensors, dim)));
}

constexpr std::array kRows{
    op<cat>("aten::cat(Tensor[] tensors, int dim=0) -> Tensor").out("out"),
    op<cat>("aten::concat(Tensor[] tensors, int dim=0) -> Tensor").out("out"),
    op<cat>("aten::concatenate(Tensor[] tensors, int dim=0) -> Tensor").out("out"),
    op<stack>("aten::stack(Tensor[] tensors, int dim=0) -> Tensor"),
    op<stack_out>("aten::stack.out(Tensor[] tensors, int dim=0, *, Tensor(a!) out) -> Tensor(a!)"),
};

}  // namespace

Tensor cat(Context& context, const std::vector<Activation>& tensors, int64_t dim) {
  LITEVM_CHECK_AS(Value, !tensors.empty(), "torch.cat(): expected a non-empty list of Tensors");
  for (size_t i = 0; i < tensors.size(); ++i) {
    LITEVM_CHECK(tensors[i]->rank() > 0,
                 "zero-dimensional tensor (at position {}) cannot be concatenated", i);
    check_not_quantized(tensors[i].tensor);
  }
  const auto first = std::find_if_not(tensors.begin(), tensors.end(), is_skipped);
  if (first == tensors.end()) return empty_joined(context, tensors, {0});

  const size_t axis = wrap_dim(dim, first->tensor.rank());
  Tensor result =
      empty_joined(context, tensors, joined_shape(tensors, first->tensor.shape(), axis));
  int64_t start = 0;
  for (const Activation& each : tensors) {
    if (each->numel() == 0) continue;
    copy_into(context, narrow(result, dim, start, each->size(axis)), each.tensor);
    start += each->size(axis);
  }
  return result;
}

extern constinit const OpTable join_operators{kRows};

}  // namespace litevm
