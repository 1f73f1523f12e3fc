#include "ops/recurrent/stack.h"

#include "core/copy.h"
#include "ops/recurrent/packing.h"
#include "ops/tensor/dropout.h"
#include "ops/tensor/reorder.h"
#include "ops/tensor/reshape.h"
#include "ops/tensor/slices.h"
#include "ops/tensor/views.h"

namespace litevm::recurrent {
namespace {

void check_state(const State& state, IntSpan leading) {
  for (const Tensor& each : {state.hidden, state.cell}) {
    LITEVM_CHECK(!each.defined() || IntSpan(each.shape().first(leading.size())) == leading,
                 "expected a state whose shape starts with {}, got {}", leading, each.shape());
  }
}

Tensor run_stack(Context& context, const Stack& stack, Tensor data, IntSpan batch_sizes,
                 const State& state) {
  LITEVM_CHECK(data.rank() == 2, "expected a matrix of packed steps, got shape {}", data.shape());
  LITEVM_CHECK(stack.layers > 0, "num_layers must be positive, got {}", stack.layers);
  const int64_t count = checked_mul(stack.layers, stack.directions);
  check_state(state, {count, batch_sizes.front()});
  const std::span<const Weights> weights = stack.prepared.empty() ? stack.weights : stack.prepared;
  LITEVM_CHECK(std::ssize(weights) == count,
               "expected parameters for {} layers and directions, got {}", count, weights.size());

  for (int64_t layer = 0; layer < stack.layers; ++layer) {
    std::array<State, 2> states;
    const int64_t first = layer * stack.directions;
    for (int64_t i = 0; i < stack.directions; ++i) {
      states[i] = {select(state.hidden, 0, first + i),
                   state.cell.defined() ? select(state.cell, 0, first + i) : Tensor()};
    }
    const Tensor joined =
        run_layer(context, stack.cell, data, batch_sizes, weights.subspan(first, stack.directions),
                  std::span(states).first(stack.directions));
    data = dropout(context, joined, stack.dropout, layer + 1 < stack.layers);
  }
  return data;
}

}  // namespace

State initial_state(Context& context, const Tensor& hidden, size_t rank) {
  LITEVM_CHECK(hidden.rank() == rank, "expected a state of {} dimensions, got shape {}", rank,
               hidden.shape());
  return {clone(context, hidden, MemoryFormat::Contiguous)};
}

State initial_state(Context& context, const std::vector<Tensor>& both, size_t rank) {
  LITEVM_CHECK(both.size() == 2, "an LSTM has two states, got {}", both.size());
  return {initial_state(context, both[0], rank).hidden,
          initial_state(context, both[1], rank).hidden};
}

Tensor run_packed(Context& context, const Stack& stack, const Tensor& data,
                  const Tensor& batch_sizes, const State& state) {
  const Tensor sizes = read_batch_sizes(context, batch_sizes, data);
  return run_stack(context, stack, data, counts_in(sizes), state);
}

Tensor run_padded(Context& context, const Stack& stack, const Tensor& input, bool batch_first,
                  const State& state) {
  LITEVM_CHECK(input.rank() == 3, "expected an input of 3 dimensions, got shape {}", input.shape());
  const Tensor by_time = batch_first ? transpose(input, 0, 1) : input;
  const int64_t steps = by_time.size(0);
  const int64_t batch = by_time.size(1);
  LITEVM_CHECK(steps > 0, "Expected sequence length to be larger than 0 in RNN");
  const Tensor sizes = context.empty({steps}, DType::Int64);
  fill(context, sizes, batch);
  const Tensor packed =
      run_stack(context, stack, reshape(context, by_time, {steps * batch, by_time.size(2)}),
                counts_in(sizes), state);
  const Tensor output = reshape(context, packed, {steps, batch, packed.size(1)});
  return batch_first ? transpose(output, 0, 1) : output;
}

State step(Context& context, Cell cell, const Tensor& input, const Weights& weights, State state) {
  LITEVM_CHECK(input.rank() == 2, "expected an input of 2 dimensions, got shape {}", input.shape());
  check_state(state, {input.size(0)});
  run_layer(context, cell, input, {input.size(0)}, {&weights, 1}, {&state, 1});
  return state;
}

}  // namespace litevm::recurrent
