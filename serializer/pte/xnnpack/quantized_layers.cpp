// The scales of a filter may be in a .ptd that is absent, so only their number is checked here. The
// operators check their values.

#include "serializer/pte/xnnpack/quantized_layers.h"

#include "serializer/pte/xnnpack/quantized_values.h"
#include "serializer/pte/xnnpack/windows.h"

namespace litevm::pte::xnnpack {
namespace {

using Kind = Quantization::Kind;

// A filter as the operators of ops/xnnpack/layers.cpp take it.
class Weights {
 public:
  explicit Weights(const Step& step)
      : code_(step.code), value_(step.input_value(1)), order_(order_for(step)) {
    LITEVM_CHECK_AS(Load, value_.dims.size() == order_.size(),
                    "expected a filter of {} dimensions, got shape {}", order_.size(), value_.dims);
    LITEVM_CHECK_AS(Load, !has_nibbles() || order_ == natural_order(2),
                    "only a fully connected node can have 4-bit weights, and not transposed");
    if (has_fixed_scale(value_)) {
      const Encoding encoding(value_);
      scales_ = Tensor::from_values<float>({encoding.scale}, {1});
      zero_point_ = encoding.zero_point - 128;
    } else {
      check_scales();
      scales_ = value_.quantization.scales;
    }
    held_ = has_nibbles() ? step.inputs[1] : as_bytes(code_, step.inputs[1], DType::Int8);
  }

  const Dims& order() const { return order_; }
  bool has_groups() const { return value_.datatype == Datatype::GroupInt4; }
  bool has_nibbles() const { return has_groups() || value_.datatype == Datatype::ChannelInt4; }

  // How many are in a row, or None.
  Operand nibbles() const { return code_.constant(has_nibbles() ? value_.dims[1] : Value()); }
  Operand group_size() const {
    return code_.constant(has_groups() ? int64_t{value_.quantization.group_size} : 0);
  }
  Operand integers() const { return operand_of(code_, held_, order_); }
  Operand scales() const { return code_.constant(scales_); }
  Operand zero_point() const { return code_.constant(zero_point_); }

 private:
  // The output channels come first.
  static Dims order_for(const Step& step) {
    if (step.node.kind == NodeKind::FullyConnected)
      return step.node.has(kTransposeWeights) ? Dims{1, 0} : Dims{0, 1};
    return step.node.kind == NodeKind::DepthwiseConv2d ? Dims{3, 1, 2, 0} : natural_order(4);
  }

  void check_scales() const {
    const Quantization& quantization = value_.quantization;
    LITEVM_CHECK_AS(Load, has_nibbles() || value_.datatype == Datatype::ChannelInt8,
                    "expected a filter of 8-bit or 4-bit weights with fixed scales");
    LITEVM_CHECK_AS(Load,
                    quantization.kind == (has_groups() ? Kind::PerGroup : Kind::PerChannel) &&
                        quantization.channel_dim == order_[0],
                    "expected the filter to have scales for each {}output channel",
                    has_groups() ? "group of each " : "");
    int64_t count = value_.dims[static_cast<size_t>(order_[0])];
    if (has_groups()) {
      const int64_t size = quantization.group_size;
      LITEVM_CHECK_AS(Load, size > 0 && value_.dims[1] % size == 0,
                      "a filter of shape {} cannot be cut into groups of {}", value_.dims, size);
      count *= value_.dims[1] / size;
    }
    LITEVM_CHECK_AS(Load, quantization.scales.numel() == count,
                    "a filter of shape {} needs {} scales, and has {}", value_.dims, count,
                    quantization.scales.numel());
  }

  Emitter& code_;
  const GraphValue& value_;
  Dims order_;
  Held held_;
  Tensor scales_;
  int64_t zero_point_ = 0;
};

void append_weights(const Step& step, const Weights& weights, Operands& inputs) {
  for (const Operand each :
       {weights.integers(), weights.scales(), weights.zero_point(), bias_of(step)})
    inputs.push_back(each);
}

void append_window(const Step& step, Operands& inputs) {
  Emitter& code = step.code;
  const Window window = window_of(step);
  for (const Operand each :
       {code.ints(window.stride),
        code.ints({window.before[0], window.before[1], window.after[0], window.after[1]}),
        code.ints(window.dilation), code.constant(step.node.kind == NodeKind::ConvTranspose2d),
        code.ints(window.adjustment), code.constant(window.groups)})
    inputs.push_back(each);
}

bool is_linear(const Step& step) {
  return step.node.kind == NodeKind::FullyConnected;
}

Dims input_order(const Step& step) {
  return is_linear(step) ? natural_order(step.inputs[0].rank()) : Dims(IntSpan(kImageOrder));
}

Held static_layer(const Step& step, const Weights& weights) {
  Emitter& code = step.code;
  LITEVM_CHECK_AS(Load, !weights.has_groups(),
                  "weights that are quantized in groups need an input with no fixed scale");
  const Dims order = input_order(step);
  Operands inputs{operand_of(code, as_bytes(code, step.inputs[0]), order)};
  Encoding(step.input_value(0)).append_to(code, inputs);
  append_weights(step, weights, inputs);
  if (is_linear(step)) {
    inputs.push_back(weights.nibbles());
  } else {
    append_window(step, inputs);
  }
  append_result(step, inputs);
  const char* name = is_linear(step) ? "xnnpack::linear" : "xnnpack::convolution";
  return step.result(code.call(name, std::move(inputs)), order, DType::UInt8);
}

Held dynamic_layer(const Step& step, const Weights& weights) {
  Emitter& code = step.code;
  const Dims order = input_order(step);
  Operands inputs{operand_of(code, step.inputs[0], order)};
  const char* name = is_linear(step) ? "xnnpack::dynamic_linear" : "xnnpack::dynamic_convolution";
  if (weights.has_nibbles()) {
    name = "xnnpack::dynamic_linear_4bit";
    inputs = {inputs[0],         weights.integers(),   weights.scales(),
              weights.nibbles(), weights.group_size(), bias_of(step)};
  } else {
    append_weights(step, weights, inputs);
    if (!is_linear(step)) append_window(step, inputs);
  }
  const Held result = step.result(code.call(name, std::move(inputs)), order, step.inputs[0].dtype);

  Node clamp = step.node;
  clamp.kind = NodeKind::Clamp;
  return from_reals(step, lower_plain({code, step.graph, clamp, {&result, 1}}, result.dtype));
}

// Only the weights are quantized.
Held real_layer(const Step& step, const Weights& weights) {
  Emitter& code = step.code;
  const Operand reals =
      code.call("xnnpack::dequantize_weights",
                {weights.integers(), weights.scales(), weights.zero_point(), weights.nibbles()});
  std::vector<Held> inputs(step.inputs.begin(), step.inputs.end());
  inputs[1] = held_in(
      code, reals, {.order = weights.order(), .dims = step.input_value(1).dims, .is_static = true});
  if (inputs.size() > 2) inputs[2] = reals_of(code, step.input_value(2), inputs[2]);
  return from_reals(step, lower_plain({code, step.graph, step.node, inputs}, DType::Float32));
}

}  // namespace

Held lower_quantized_layer(const Step& step) {
  const Weights weights(step);
  const GraphValue& input = step.input_value(0);
  if (is_dynamic(input) || input.implied_datatype != Datatype::None)
    return dynamic_layer(step, weights);
  return input.is_quantized() ? static_layer(step, weights) : real_layer(step, weights);
}

}  // namespace litevm::pte::xnnpack
