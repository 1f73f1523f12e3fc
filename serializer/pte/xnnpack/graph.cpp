#include "serializer/pte/xnnpack/graph.h"

#include <algorithm>

#include "serializer/pte/xnnpack/quantized.h"
#include "serializer/pte/xnnpack/windows.h"

namespace litevm::pte::xnnpack {
namespace {

// For each logical dimension of an argument, which of its value's dimensions that is.
//
// A value's dimensions are in the order of the argument's memory. But the exporter heeds no dim
// order except channels-last, and not that where sizes of 1 make it contiguous too, so the sizes
// decide wherever they can.
Dims order_of(const TensorSpec& spec, const GraphValue& value) {
  Dims natural = natural_order(value.dims.size());
  if (spec.sizes.empty() && value.dims == Dims{1}) return natural;
  LITEVM_CHECK_AS(Load, spec.sizes.size() == natural.size(),
                  "it has shape {} in the program, and {} in the graph", spec.sizes, value.dims);
  Dims stored = inverse(spec.dim_order);
  const bool fits_stored = permuted(value.dims, stored) == spec.sizes;
  if (fits_stored != (value.dims == spec.sizes)) return fits_stored ? stored : natural;
  return IntSpan(stored) == IntSpan(kImageOrder) ? stored : natural;
}

bool keeps_elements(NodeKind kind) {
  return kind == NodeKind::Transpose || kind == NodeKind::Reshape || kind == NodeKind::Slice ||
         kind == NodeKind::Copy;
}

class Call {
 public:
  Call(Emitter& code, const Subgraph& graph) : code_(code), graph_(graph) {
    code.spend(graph.values.size() + graph.nodes.size());
    held_.reserve(graph.values.size());
    for (const GraphValue& value : graph.values)
      held_.push_back(value.is_constant() ? held_constant(value.data) : Held());
  }

  void take(ValueId id, Operand operand, const TensorSpec& spec) {
    const GraphValue& value = graph_.values[id];
    Held held{.operand = operand,
              .order = order_of(spec, value),
              .dims = value.dims,
              .dtype = spec.dtype,
              .is_static = spec.is_static()};
    if (spec.sizes.empty()) {
      held = held_in(code_, code_.call("aten::reshape", {operand, code_.ints({1})}), held);
    } else if (permuted(held.dims, held.order) != spec.sizes) {
      // XNNPACK goes by the argument, and infers all other sizes again.
      held.is_static = false;
    }
    if (value.is_quantized()) check_quantized_input(value, held);
    held_[id] = held;
  }

  void run(const Node& node) {
    std::vector<Held> inputs;
    bool is_quantized = graph_.values[node.output].is_quantized();
    for (const ValueId input : node.inputs) {
      inputs.push_back(held_[input]);
      is_quantized |= graph_.values[input].is_quantized();
    }
    const Step step{code_, graph_, node, inputs};
    if (node.indices) {
      LITEVM_CHECK_AS(Load, !is_quantized && !graph_.values[*node.indices].is_quantized(),
                      "it cannot take quantized values");
      std::tie(held_[node.output], held_[*node.indices]) = pool_with_indices(step);
    } else if (is_quantized) {
      held_[node.output] = lower_quantized(step);
    } else {
      // The indices of a pooling are said to be floats, and must stay integers.
      const DType dtype = keeps_elements(node.kind) ? inputs[0].dtype : step.output_value().dtype;
      held_[node.output] = lower_plain(step, dtype);
    }
    step.expect_rank(held_[node.output].rank());
  }

  Operand give(ValueId id, const TensorSpec& spec) {
    const GraphValue& value = graph_.values[id];
    Held held = value.is_quantized() ? quantized_output(code_, value, held_[id]) : held_[id];
    held = converted(code_, held, spec.dtype);
    const Operand operand = operand_of(code_, held, order_of(spec, value));
    return spec.sizes.empty() ? code_.call("aten::reshape", {operand, code_.ints({})}) : operand;
  }

 private:
  Emitter& code_;
  const Subgraph& graph_;
  std::vector<Held> held_;
};

}  // namespace

struct Graph::Parts : Subgraph {};

Graph::Graph(const FilePart& payload, DataStore& data) {
  try {
    parts_ = std::make_unique<const Parts>(Parts{read_subgraph(payload, data)});
  } catch (const Error& error) {
    fail(ErrorKind::Load, "its XNNPACK graph: {}", error.message());
  }
}

Graph::~Graph() = default;

size_t Graph::input_count() const {
  return parts_->input_count;
}

size_t Graph::output_count() const {
  return parts_->outputs.size();
}

Operands Graph::lower(Emitter& code, const Operands& inputs,
                      std::span<const TensorSpec* const> specs) const {
  const Subgraph& graph = *parts_;
  Call call(code, graph);
  const Node* node = nullptr;
  size_t argument = 0;
  const auto spec = [&]() -> const TensorSpec& {
    LITEVM_CHECK_AS(Load, specs[argument] != nullptr, "it is not a tensor");
    return *specs[argument];
  };
  try {
    for (const Subgraph::Input& input : graph.inputs) {
      argument = input.argument;
      call.take(input.value, inputs[argument], spec());
    }
    for (const Node& each : graph.nodes) {
      node = &each;
      call.run(each);
    }
    node = nullptr;
    Operands outputs;
    for (const ValueId output : graph.outputs) {
      argument = graph.input_count + outputs.size();
      outputs.push_back(call.give(output, spec()));
    }
    return outputs;
  } catch (const Error& error) {
    const std::string place =
        node != nullptr ? text("node {} ({})", node - graph.nodes.data(), name_of(node->kind))
                        : text("argument {}", argument);
    fail(ErrorKind::Load, "its XNNPACK graph: {}: {}", place, error.message());
  }
}

}  // namespace litevm::pte::xnnpack
