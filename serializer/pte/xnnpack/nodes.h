// Emits the operators that compute one node on plain tensors.
#pragma once

#include <span>

#include "serializer/pte/xnnpack/held.h"
#include "serializer/pte/xnnpack/subgraph.h"

namespace litevm::pte::xnnpack {

// One node of one call of a graph.
struct Step {
  const GraphValue& input_value(size_t index) const { return graph.values[node.inputs[index]]; }
  const GraphValue& output_value() const { return graph.values[node.output]; }

  // Throws unless the graph gives the node's output that rank.
  void expect_rank(size_t rank) const;
  // The node's output, or a tensor of its shape, as held in `operand`. It expects that rank.
  Held result(Operand operand, IntSpan order, DType dtype) const;
  // The same, with the dtype of the first input.
  Held result(Operand operand, IntSpan order) const;

  Emitter& code;
  const Subgraph& graph;
  const Node& node;
  std::span<const Held> inputs;  // One for each of the node's.
};

// The node's output, with its bounds applied. Only `step.inputs` are read, and never the datatypes
// of the graph, so it serves for dequantized inputs too. It computes in `dtype`, and converts the
// inputs that have another. Nodes that only move elements about take integers as well.
Held lower_plain(const Step& step, DType dtype);

}  // namespace litevm::pte::xnnpack
