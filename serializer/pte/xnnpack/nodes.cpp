#include "serializer/pte/xnnpack/nodes.h"

#include <algorithm>
#include <cmath>

#include "serializer/pte/xnnpack/movement.h"
#include "serializer/pte/xnnpack/windows.h"

namespace litevm::pte::xnnpack {
namespace {

// An element-wise operator of one tensor.
Held map(const Step& step, const char* name, const Operands& others = {}) {
  const Dims order = working_order(step.inputs);
  Operands inputs{operand_of(step.code, step.inputs[0], order)};
  inputs.append(others.begin(), others.end());
  return step.result(step.code.call(name, std::move(inputs)), order);
}

Held map_with_number(const Step& step, const char* name) {
  return map(step, name, {step.code.constant(double{step.node.number})});
}

// An operand of an element-wise operator, left to broadcast by itself wherever it can.
Operand broadcast(Emitter& code, const Held& value, const Held& other, IntSpan order) {
  // The file's numbers have shape [1], and are known as numbers only if they are 0-d.
  const Tensor& constant = value.constant;
  if (constant.defined() && constant.numel() == 1 && !other.constant.defined() &&
      other.rank() == order.size())
    return code.constant(constant.view_with({}, {}, constant.offset()));
  if (std::is_sorted(order.begin(), order.end()))
    return operand_of(code, value, natural_order(value.rank()));
  return operand_of(code, value, order);
}

Held combine(const Step& step, const char* name) {
  const Dims order = working_order(step.inputs);
  const Operand left = broadcast(step.code, step.inputs[0], step.inputs[1], order);
  const Operand right = broadcast(step.code, step.inputs[1], step.inputs[0], order);
  return step.result(step.code.call(name, {left, right}), order);
}

bool is_row(const Held& value) {
  return std::all_of(value.dims.begin(), value.dims.end() - 1,
                     [](int64_t size) { return size == 1; });
}

Held prelu(const Step& step) {
  Emitter& code = step.code;
  const Held& input = step.inputs[0];
  const Held& slopes = step.inputs[1];
  if (input.rank() == kImageOrder.size() && slopes.rank() <= input.rank() && is_row(slopes)) {
    const Operand weight = vector_of(code, slopes);
    return step.result(code.call("aten::prelu", {operand_of(code, input, kImageOrder), weight}),
                       kImageOrder);
  }
  const Held scaled = combine(step, "aten::mul.Tensor");
  const Operand self = operand_of(code, input, scaled.order);
  const Operand is_negative = code.call("aten::lt.Scalar", {self, code.constant(0)});
  return step.result(code.call("aten::where.self", {is_negative, scaled.operand, self}),
                     scaled.order);
}

Held softmax(const Step& step) {
  const Held input = reordered(step.code, step.inputs[0], working_order(step.inputs));
  const Operand axis = step.code.constant(input.axis_of(static_cast<int64_t>(input.rank()) - 1));
  return step.result(step.code.call("aten::softmax.int", {operand_of(step.code, input), axis}),
                     input.order);
}

Operand as_in_graph(Emitter& code, const Held& value) {
  return operand_of(code, value, natural_order(value.rank()));
}

Held fully_connected(const Step& step) {
  Emitter& code = step.code;
  const Held& filter = step.inputs[1];
  LITEVM_CHECK_AS(Load, filter.rank() == 2, "expected a filter of 2 dimensions, got shape {}",
                  filter.dims);
  const Dims order = step.node.has(kTransposeWeights) ? Dims{1, 0} : Dims{0, 1};
  const Operand weight = operand_of(code, filter, order);
  Operand bias = code.constant({});
  if (step.inputs.size() > 2) {
    const Held& given = step.inputs[2];
    bias = is_row(given) ? vector_of(code, given) : as_in_graph(code, given);
  }
  const Held& input = step.inputs[0];
  return step.result(code.call("aten::linear", {as_in_graph(code, input), weight, bias}),
                     natural_order(input.rank()));
}

void expect_matrices(std::span<const Held> values) {
  for (const Held& value : values) {
    LITEVM_CHECK_AS(Load, value.rank() >= 2, "expected matrices, got a tensor of shape {}",
                    value.dims);
  }
}

Held multiply_batches(const Step& step) {
  expect_matrices(step.inputs);
  const Held& left = step.inputs[0];
  const Held& right = step.inputs[1];
  Dims order = natural_order(right.rank());
  if (step.node.has(kTransposeWeights)) std::swap(order.back(), order[order.size() - 2]);
  const bool is_plain = left.rank() == 3 && right.rank() == 3 && left.dims[0] == right.dims[0];
  const Operands inputs{as_in_graph(step.code, left), operand_of(step.code, right, order)};
  return step.result(step.code.call(is_plain ? "aten::bmm" : "aten::matmul", inputs),
                     natural_order(std::max(left.rank(), right.rank())));
}

// Its scale has a factor for each channel of the query.
Held attend(const Step& step) {
  Emitter& code = step.code;
  expect_matrices(step.inputs.first(3));
  const Held& query = step.inputs[0];
  // Keys and values that lack a dimension are shared by all heads.
  const auto for_each_head = [&](const Held& value) {
    const Operand operand = as_in_graph(code, value);
    if (value.rank() >= query.rank()) return operand;
    return code.call("aten::unsqueeze", {operand, code.constant(-3)});
  };
  const Operands inputs{
      code.call("aten::mul.Tensor", {as_in_graph(code, query), vector_of(code, step.inputs[3])}),
      for_each_head(step.inputs[1]),
      for_each_head(step.inputs[2]),
      step.inputs.size() > 4 ? as_in_graph(code, step.inputs[4]) : code.constant({}),
      /*dropout_p=*/code.constant(0.0),
      /*is_causal=*/code.constant(false),
      /*scale=*/code.constant(1.0)};
  return step.result(code.call("aten::scaled_dot_product_attention", inputs),
                     natural_order(query.rank()));
}

Held compute(const Step& step) {
  switch (step.node.kind) {
    case NodeKind::Abs: return map(step, "aten::abs");
    case NodeKind::Ceiling: return map(step, "aten::ceil");
    case NodeKind::Cos: return map(step, "aten::cos");
    case NodeKind::Exp: return map(step, "aten::exp");
    case NodeKind::Floor: return map(step, "aten::floor");
    case NodeKind::Gelu: return map(step, "aten::gelu");
    case NodeKind::Hardswish: return map(step, "aten::hardswish");
    case NodeKind::Log: return map(step, "aten::log");
    case NodeKind::Negate: return map(step, "aten::neg");
    case NodeKind::ReciprocalSquareRoot: return map(step, "aten::rsqrt");
    case NodeKind::Sigmoid: return map(step, "aten::sigmoid");
    case NodeKind::Sin: return map(step, "aten::sin");
    case NodeKind::Square: return map(step, "aten::square");
    case NodeKind::SquareRoot: return map(step, "aten::sqrt");
    case NodeKind::Tanh: return map(step, "aten::tanh");
    case NodeKind::Elu: return map_with_number(step, "aten::elu");
    case NodeKind::LeakyRelu: return map_with_number(step, "aten::leaky_relu");

    case NodeKind::Add: return combine(step, "aten::add.Tensor");
    case NodeKind::Divide: return combine(step, "aten::div.Tensor");
    case NodeKind::Maximum: return combine(step, "aten::maximum");
    case NodeKind::Minimum: return combine(step, "aten::minimum");
    case NodeKind::Multiply: return combine(step, "aten::mul.Tensor");
    case NodeKind::Subtract: return combine(step, "aten::sub.Tensor");
    case NodeKind::Prelu: return prelu(step);

    case NodeKind::Attention: return attend(step);
    case NodeKind::BatchMatrixMultiply: return multiply_batches(step);
    case NodeKind::FullyConnected: return fully_connected(step);
    case NodeKind::Softmax: return softmax(step);

    case NodeKind::Conv2d:
    case NodeKind::DepthwiseConv2d: return convolve(step);
    case NodeKind::ConvTranspose2d: return convolve_transposed(step);
    case NodeKind::ArgMaxPooling2d: return pool_with_indices(step).first;
    case NodeKind::AvgPooling2d: return pool_average(step);
    case NodeKind::GlobalAvgPooling2d: return pool_globally(step);
    case NodeKind::MaxPooling2d: return pool_maximum(step);
    case NodeKind::ResizeBilinear2d: return resize(step);

    case NodeKind::Concatenate2:
    case NodeKind::Concatenate3:
    case NodeKind::Concatenate4:
    case NodeKind::Concatenate5: return concatenate(step);
    case NodeKind::ConstantPad: return pad(step);
    case NodeKind::Reshape: return reshape(step);
    case NodeKind::Slice: return slice(step);
    case NodeKind::Transpose: return transpose(step);

    // The bounds and the dtype are all there is to these.
    case NodeKind::Clamp:
    case NodeKind::Convert:
    case NodeKind::Copy: break;
  }
  step.expect_rank(step.inputs[0].rank());
  return step.inputs[0];
}

Held bounded(Emitter& code, const Held& given, Bounds bounds) {
  const bool has_min = bounds.min != -INFINITY;
  const bool has_max = bounds.max != INFINITY;
  if (!has_min && !has_max) return given;
  const Held value = reordered(code, given, working_order({&given, 1}));
  const Operand self = operand_of(code, value);
  if (bounds.min == 0 && !has_max) return held_in(code, code.call("aten::relu", {self}), value);
  const Operands inputs{self, code.constant(has_min ? Value(double{bounds.min}) : Value()),
                        code.constant(has_max ? Value(double{bounds.max}) : Value())};
  const bool is_interval = has_min && has_max && bounds.min <= bounds.max;
  return held_in(code, code.call(is_interval ? "aten::hardtanh" : "aten::clamp", inputs), value);
}

}  // namespace

void Step::expect_rank(size_t rank) const {
  LITEVM_CHECK_AS(Load, output_value().dims.size() == rank,
                  "its result has {} dimension(s), and is said to have shape {}", rank,
                  output_value().dims);
}

Held Step::result(Operand operand, IntSpan order, DType dtype) const {
  expect_rank(order.size());
  const bool is_static =
      std::all_of(inputs.begin(), inputs.end(), [](const Held& each) { return each.is_static; });
  return held_in(
      code, operand,
      {.order = Dims(order), .dims = output_value().dims, .dtype = dtype, .is_static = is_static});
}

Held Step::result(Operand operand, IntSpan order) const {
  return result(operand, order, inputs[0].dtype);
}

Held lower_plain(const Step& step, DType dtype) {
  std::vector<Held> inputs;
  inputs.reserve(step.inputs.size());
  for (const Held& input : step.inputs) inputs.push_back(converted(step.code, input, dtype));
  const Held result = compute({step.code, step.graph, step.node, inputs});
  return step.node.bounds ? bounded(step.code, result, *step.node.bounds) : result;
}

}  // namespace litevm::pte::xnnpack
