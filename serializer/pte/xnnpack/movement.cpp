#include "serializer/pte/xnnpack/movement.h"

#include <algorithm>

namespace litevm::pte::xnnpack {
namespace {

// The input of a node that has two numbers for each of its dimensions.
Held listed_input(const Step& step) {
  const Held& input = step.inputs[0];
  LITEVM_CHECK_AS(Load,
                  step.node.first.size() == input.rank() && step.node.second.size() == input.rank(),
                  "{} and {} do not suit the dimensions of a tensor of shape {}", step.node.first,
                  step.node.second, input.dims);
  return reordered(step.code, input, working_order(step.inputs));
}

}  // namespace

Held transpose(const Step& step) {
  Held value = step.inputs[0];
  const Dims& sources = step.node.first;
  const Dims natural = natural_order(value.rank());
  LITEVM_CHECK_AS(
      Load, std::is_permutation(sources.begin(), sources.end(), natural.begin(), natural.end()),
      "{} is not an order of the dimensions of a tensor of shape {}", sources, value.dims);
  step.expect_rank(value.rank());
  value.dims = permuted(value.dims, sources);
  value.order = permuted(inverse(sources), value.order);
  return value;
}

Held reshape(const Step& step) {
  const Held& input = step.inputs[0];
  Dims shape = step.node.first;
  LITEVM_CHECK_AS(Load, std::count(shape.begin(), shape.end(), 0) <= 1,
                  "the shape {} leaves more than one size to be inferred", shape);
  std::replace(shape.begin(), shape.end(), int64_t{0}, int64_t{-1});
  // Only the pixels of an image are regrouped.
  const bool keeps_image = input.is_static && IntSpan(input.order) == IntSpan(kImageOrder) &&
                           shape.size() == input.rank() && shape[0] == input.dims[0] &&
                           shape.back() == input.dims.back();
  const Dims from = keeps_image ? input.order : natural_order(input.rank());
  const Dims to = keeps_image ? input.order : natural_order(shape.size());
  const Operands inputs{operand_of(step.code, input, from), step.code.ints(permuted(shape, to))};
  return step.result(step.code.call("aten::reshape", inputs), to);
}

Held slice(const Step& step) {
  Emitter& code = step.code;
  Held value = listed_input(step);
  step.expect_rank(value.rank());
  for (size_t dim = 0; dim < value.rank(); ++dim) {
    const int64_t offset = step.node.first[dim];
    const int64_t size = step.node.second[dim];
    // A dimension that is left whole is given its largest size, or else 0.
    if (offset == 0 && (size == 0 || size == value.dims[dim])) continue;
    LITEVM_CHECK_AS(Load, size > 0 && (!value.is_static || offset + size <= value.dims[dim]),
                    "it takes {} elements from position {} of dimension {} of shape {}", size,
                    offset, dim, value.dims);
    const Operands inputs{operand_of(code, value),
                          code.constant(value.axis_of(static_cast<int64_t>(dim))),
                          code.constant(offset), code.constant(offset + size)};
    value.dims[dim] = size;
    value = held_in(code, code.call("aten::slice.Tensor", inputs), value);
  }
  return value;
}

Held pad(const Step& step) {
  const Held input = listed_input(step);
  Dims amounts;  // From the last dimension to the first.
  for (const int64_t dim : input.order) {
    const int64_t before = step.node.first[static_cast<size_t>(dim)];
    const int64_t after = step.node.second[static_cast<size_t>(dim)];
    if (amounts.empty() && before == 0 && after == 0) continue;
    amounts.insert_at(0, after);
    amounts.insert_at(0, before);
  }
  const Operands inputs{operand_of(step.code, input), step.code.ints(amounts),
                        step.code.constant(double{step.node.number})};
  return step.result(step.code.call("aten::constant_pad_nd", inputs), input.order);
}

Held concatenate(const Step& step) {
  Emitter& code = step.code;
  const Dims order = working_order(step.inputs);
  Operands parts;
  for (const Held& part : step.inputs) {
    LITEVM_CHECK_AS(Load, part.rank() == order.size(),
                    "expected {} dimensions in every part, got one of shape {}", order.size(),
                    part.dims);
    parts.push_back(operand_of(code, part, order));
  }
  const int64_t axis = inverse(order)[wrap_dim(step.node.first[0], order.size())];
  const Operands inputs{code.list(TypeKind::Tensor, parts), code.constant(axis)};
  return step.result(code.call("aten::cat", inputs), order);
}

}  // namespace litevm::pte::xnnpack
