// Stacks of recurrent layers, and single steps. The float and the quantized operators share them.
#pragma once

#include <tuple>
#include <vector>

#include "ops/recurrent/layer.h"

namespace litevm::recurrent {

struct Stack {
  Cell cell;
  std::vector<Weights> weights;  // For each direction of each layer.
  int64_t layers;
  double dropout;  // Between layers. It is 0 unless the model is training.
  int64_t directions;
  std::span<const Weights> prepared{};  // If there are any, they stand in for `weights`.
};

// Copies of the initial states, for the layers to update. They must have `rank` dimensions.
State initial_state(Context& context, const Tensor& hidden, size_t rank);
State initial_state(Context& context, const std::vector<Tensor>& both, size_t rank);

// `data` is packed as for run_layer.
Tensor run_packed(Context& context, const Stack& stack, const Tensor& data,
                  const Tensor& batch_sizes, const State& state);
Tensor run_padded(Context& context, const Stack& stack, const Tensor& input, bool batch_first,
                  const State& state);

State step(Context& context, Cell cell, const Tensor& input, const Weights& weights, State state);

// What an operator over sequences returns.
template <Cell C>
auto with_states(const Tensor& output, const State& state) {
  if constexpr (C == Cell::Lstm) {
    return std::tuple(output, state.hidden, state.cell);
  } else {
    return std::tuple(output, state.hidden);
  }
}

}  // namespace litevm::recurrent
