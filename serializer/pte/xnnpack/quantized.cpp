// A node runs on bytes wherever XNNPACK's rounding, or speed, depends on that. Any other is
// computed in float32 between a dequantization and a quantization, as XNNPACK fills its own tables.

#include "serializer/pte/xnnpack/quantized.h"

#include <algorithm>

#include "serializer/pte/xnnpack/quantized_layers.h"
#include "serializer/pte/xnnpack/quantized_values.h"
#include "serializer/pte/xnnpack/windows.h"

namespace litevm::pte::xnnpack {
namespace {

Held through_reals(const Step& step) {
  std::vector<Held> inputs;
  for (size_t i = 0; i < step.inputs.size(); ++i)
    inputs.push_back(reals_of(step.code, step.input_value(i), step.inputs[i]));
  if (step.node.kind == NodeKind::Convert) return from_reals(step, inputs[0]);
  return from_reals(step, lower_plain({step.code, step.graph, step.node, inputs}, DType::Float32));
}

Held combine(const Step& step, const char* name) {
  const Dims order = working_order(step.inputs);
  Operands inputs;
  for (size_t i = 0; i < step.inputs.size(); ++i) {
    inputs.push_back(operand_of(step.code, as_bytes(step.code, step.inputs[i]), order));
    Encoding(step.input_value(i)).append_to(step.code, inputs);
  }
  append_result(step, inputs);
  return step.result(step.code.call(name, std::move(inputs)), order, DType::UInt8);
}

Held average_globally(const Step& step) {
  Emitter& code = step.code;
  Operands inputs{operand_of(code, as_bytes(code, step.inputs[0]), kImageOrder)};
  Encoding(step.input_value(0)).append_to(code, inputs);
  append_result(step, inputs);
  const Operand means = code.call("xnnpack::global_average", std::move(inputs));
  if (step.output_value().dims.size() == kImageOrder.size())
    return step.result(means, kImageOrder, DType::UInt8);
  return step.result(code.call("aten::flatten.using_ints", {means, code.constant(1)}),
                     natural_order(2), DType::UInt8);
}

// The vector kernel is reached through a quantized tensor, whose parameters make no difference.
Held pool_bytes(const Step& step) {
  Emitter& code = step.code;
  Window window = window_of(step);
  Operand image = operand_of(code, as_bytes(code, step.inputs[0]), kImageOrder);
  if (window.before != window.after || !is_padding_small(window)) {
    image = padded(code, image, window, 0);
    window.before = {};
  }
  image = code.call("aten::_make_per_tensor_quantized_tensor",
                    {image, code.constant(1.0), code.constant(0)});
  image = code.call("aten::max_pool2d", {image, code.ints(window.kernel), code.ints(window.stride),
                                         code.ints(window.before), code.ints(window.dilation)});
  return step.result(code.call("aten::int_repr", {image}), kImageOrder, DType::UInt8);
}

// For a node whose every result is one of its inputs' bytes, or a fixed one.
Held choose_bytes(const Step& step) {
  Emitter& code = step.code;
  Held result;
  if (step.node.kind == NodeKind::MaxPooling2d) {
    result = pool_bytes(step);
  } else {
    std::vector<Held> inputs;
    for (const Held& input : step.inputs) inputs.push_back(as_bytes(code, input));
    Node node = step.node;
    node.bounds.reset();
    node.number = static_cast<float>(Encoding(step.output_value()).byte_for(node.number));
    result = lower_plain({code, step.graph, node, inputs}, DType::UInt8);
  }
  const auto [low, high] = byte_bounds(step);
  if (low == 0 && high == 255) return result;
  const Operands inputs{operand_of(code, result), code.constant(low), code.constant(high)};
  return held_in(code, code.call("aten::clamp", inputs), result);
}

bool keeps_encoding(const Step& step) {
  const Encoding output(step.output_value());
  return std::all_of(step.node.inputs.begin(), step.node.inputs.end(),
                     [&](ValueId id) { return Encoding(step.graph.values[id]) == output; });
}

}  // namespace

Held lower_quantized(const Step& step) {
  const NodeKind kind = step.node.kind;
  if (kind == NodeKind::FullyConnected || kind == NodeKind::Conv2d ||
      kind == NodeKind::DepthwiseConv2d || kind == NodeKind::ConvTranspose2d)
    return lower_quantized_layer(step);
  const auto is_fixed = [&](ValueId id) { return has_fixed_scale(step.graph.values[id]); };
  if (!is_fixed(step.node.output) ||
      !std::all_of(step.node.inputs.begin(), step.node.inputs.end(), is_fixed))
    return through_reals(step);

  switch (kind) {
    case NodeKind::Add: return combine(step, "xnnpack::add");
    case NodeKind::Subtract: return combine(step, "xnnpack::subtract");
    case NodeKind::Multiply: return combine(step, "xnnpack::multiply");
    case NodeKind::GlobalAvgPooling2d:
      return step.inputs[0].rank() == kImageOrder.size() ? average_globally(step)
                                                         : through_reals(step);
    case NodeKind::Clamp:
    case NodeKind::Concatenate2:
    case NodeKind::Concatenate3:
    case NodeKind::Concatenate4:
    case NodeKind::Concatenate5:
    case NodeKind::ConstantPad:
    case NodeKind::Convert:
    case NodeKind::Copy:
    case NodeKind::MaxPooling2d:
    case NodeKind::Reshape:
    case NodeKind::Slice:
    case NodeKind::Transpose:
      return keeps_encoding(step) ? choose_bytes(step) : through_reals(step);
    default: return through_reals(step);
  }
}

void check_quantized_input(const GraphValue& value, const Held& integers) {
  LITEVM_CHECK_AS(Load, !is_dynamic(value), "it cannot be quantized dynamically");
  LITEVM_CHECK_AS(Load, integers.dtype == value.dtype,
                  "it is {} in the program, and {} in the graph", integers.dtype, value.dtype);
}

Held quantized_output(Emitter& code, const GraphValue& value, const Held& held) {
  LITEVM_CHECK_AS(Load, has_fixed_scale(value), "a quantized result must have a fixed scale");
  return as_bytes(code, held, value.dtype);
}

}  // namespace litevm::pte::xnnpack
