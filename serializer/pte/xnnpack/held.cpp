#include "serializer/pte/xnnpack/held.h"

#include <algorithm>
#include <numeric>

namespace litevm::pte::xnnpack {
namespace {

// With dimensions of size 1 in front.
Held widened(Emitter& code, Held value, size_t rank) {
  while (value.rank() < rank) {
    value.dims.insert_at(0, 1);
    for (int64_t& dim : value.order) ++dim;
    value.order.insert_at(0, 0);
    if (value.constant.defined()) {
      Dims shape(value.constant.shape());
      Dims strides(value.constant.strides());
      shape.insert_at(0, 1);
      strides.insert_at(0, value.constant.numel());
      value.constant = value.constant.view_with(shape, strides, value.constant.offset());
    } else {
      value = held_in(code, code.call("aten::unsqueeze", {value.operand, code.constant(0)}), value);
    }
  }
  return value;
}

}  // namespace

Dims natural_order(size_t rank) {
  Dims order(rank);
  std::iota(order.begin(), order.end(), 0);
  return order;
}

Dims permuted(IntSpan numbers, IntSpan order) {
  Dims result;
  for (const int64_t dim : order) result.push_back(numbers[static_cast<size_t>(dim)]);
  return result;
}

Dims inverse(IntSpan order) {
  Dims result(order.size());
  for (size_t i = 0; i < order.size(); ++i)
    result[static_cast<size_t>(order[i])] = static_cast<int64_t>(i);
  return result;
}

int64_t Held::axis_of(int64_t dim) const {
  return std::find(order.begin(), order.end(), dim) - order.begin();
}

Held held_constant(const Tensor& tensor) {
  return {.constant = tensor,
          .order = natural_order(tensor.rank()),
          .dims = Dims(tensor.shape()),
          .dtype = tensor.dtype(),
          .is_static = true};
}

Held held_in(Emitter& code, Operand operand, Held like) {
  like.operand = operand;
  like.constant = {};
  code.describe(operand, {like.dtype, permuted(like.dims, like.order), like.is_static});
  return like;
}

Held reordered(Emitter& code, const Held& value, IntSpan order) {
  LITEVM_CHECK_AS(Load, value.rank() <= order.size(),
                  "expected at most {} dimension(s), got a tensor of shape {}", order.size(),
                  value.dims);
  Held result = widened(code, value, order.size());
  if (IntSpan(result.order) == order) return result;
  const Dims axes = permuted(inverse(result.order), order);
  result.order = Dims(order);
  if (!result.constant.defined())
    return held_in(code, code.call("aten::permute", {result.operand, code.ints(axes)}), result);
  const Tensor tensor = result.constant;
  result.constant = tensor.view_with(permuted(tensor.shape(), axes),
                                     permuted(tensor.strides(), axes), tensor.offset());
  return result;
}

Held converted(Emitter& code, const Held& value, DType dtype) {
  if (value.dtype == dtype) return value;
  Held like = value;
  like.dtype = dtype;
  const Operands inputs{operand_of(code, value), code.constant(static_cast<int64_t>(dtype))};
  return held_in(code, code.call("aten::to.dtype", inputs), like);
}

Operand operand_of(Emitter& code, const Held& value) {
  return value.constant.defined() ? code.constant(value.constant) : value.operand;
}

Operand operand_of(Emitter& code, const Held& value, IntSpan order) {
  return operand_of(code, reordered(code, value, order));
}

Operand vector_of(Emitter& code, const Held& value) {
  const Operand operand = operand_of(code, value, natural_order(value.rank()));
  return value.rank() == 1 ? operand : code.call("aten::reshape", {operand, code.ints({-1})});
}

Dims working_order(std::span<const Held> values) {
  size_t rank = 0;
  bool has_image = false;
  for (const Held& value : values) {
    rank = std::max(rank, value.rank());
    has_image |= !value.constant.defined() && IntSpan(value.order) == IntSpan(kImageOrder);
  }
  return has_image && rank == kImageOrder.size() ? Dims(IntSpan(kImageOrder)) : natural_order(rank);
}

}  // namespace litevm::pte::xnnpack
