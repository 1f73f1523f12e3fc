// RNN, GRU and LSTM: single cells, and stacks of layers over padded or packed sequences.

#include "core/copy.h"
#include "core/op_table.h"
#include "ops/recurrent/layer.h"
#include "ops/recurrent/packing.h"
#include "ops/tensor/reshape.h"
#include "ops/tensor/views.h"

namespace litevm {
namespace {

using namespace recurrent;
using Tensors = std::vector<Tensor>;
using Bias = std::optional<Tensor>;

struct Stack {
  Cell cell;
  const Tensors& parameters;
  bool has_biases;
  int64_t layers;
  bool drops;
  int64_t directions;
};

// Copies of the initial states, for the layers to update.
State initial_state(Context& context, const Tensor& hidden, size_t rank) {
  LITEVM_CHECK(hidden.rank() == rank, "expected a state of {} dimensions, got shape {}", rank,
               hidden.shape());
  return {clone(context, hidden, MemoryFormat::Contiguous)};
}

State initial_state(Context& context, const Tensors& both, size_t rank) {
  LITEVM_CHECK(both.size() == 2, "an LSTM has two states, got {}", both.size());
  return {initial_state(context, both[0], rank).hidden,
          initial_state(context, both[1], rank).hidden};
}

void check_state(const State& state, IntSpan leading) {
  for (const Tensor& each : {state.hidden, state.cell}) {
    LITEVM_CHECK(!each.defined() || IntSpan(each.shape().first(leading.size())) == leading,
                 "expected a state whose shape starts with {}, got {}", leading, each.shape());
  }
}

Tensor matrix_at(const Tensor& states, int64_t index) {
  if (!states.defined()) return states;
  return make_view(states, states.shape().subspan(1), states.strides().subspan(1),
                   index * states.stride(0));
}

Tensor run_stack(Context& context, const Stack& stack, Tensor data, IntSpan batch_sizes,
                 const State& state) {
  LITEVM_CHECK(data.rank() == 2, "expected a matrix of packed steps, got shape {}", data.shape());
  LITEVM_CHECK(stack.layers > 0, "num_layers must be positive, got {}", stack.layers);
  LITEVM_CHECK(!stack.drops || stack.layers == 1,
               "dropout between layers is not supported; call eval() before exporting");
  const int64_t count = checked_mul(stack.layers, stack.directions);
  check_state(state, {count, batch_sizes.front()});
  const int64_t width = state.hidden.size(2);
  const bool projects = state.cell.defined() && state.cell.size(2) != width;
  const int64_t expected = checked_mul(count, (stack.has_biases ? 4 : 2) + (projects ? 1 : 0));
  LITEVM_CHECK(std::ssize(stack.parameters) == expected, "expected {} parameters, got {}", expected,
               stack.parameters.size());

  auto next = stack.parameters.begin();
  const auto take_if = [&](bool is_present) { return is_present ? Bias(*next++) : std::nullopt; };
  for (int64_t layer = 0; layer < stack.layers; ++layer) {
    Tensor joined =
        context.empty({data.size(0), checked_mul(width, stack.directions)}, data.dtype());
    for (int64_t direction = 0; direction < stack.directions; ++direction) {
      const Weights weights{*next++, *next++, take_if(stack.has_biases), take_if(stack.has_biases),
                            take_if(projects)};
      const int64_t index = layer * stack.directions + direction;
      const State own{matrix_at(state.hidden, index), matrix_at(state.cell, index)};
      copy_into(context, narrow(joined, 1, direction * width, width),
                run_layer(context, stack.cell, data, batch_sizes, weights, own, direction == 1));
    }
    data = std::move(joined);
  }
  return data;
}

Tensor run_padded(Context& context, const Stack& stack, const Tensor& input, bool batch_first,
                  const State& state) {
  LITEVM_CHECK(input.rank() == 3, "expected an input of 3 dimensions, got shape {}", input.shape());
  const Tensor by_time = batch_first ? swap_time_and_batch(input) : input;
  const int64_t steps = by_time.size(0);
  const int64_t batch = by_time.size(1);
  LITEVM_CHECK(steps > 0, "Expected sequence length to be larger than 0 in RNN");
  const Tensor sizes = context.empty({steps}, DType::Int64);
  fill(context, sizes, batch);
  const Tensor packed =
      run_stack(context, stack, reshape(context, by_time, {steps * batch, by_time.size(2)}),
                IntSpan(sizes.data<int64_t>(), steps), state);
  const Tensor output = reshape(context, packed, {steps, batch, packed.size(1)});
  return batch_first ? swap_time_and_batch(output) : output;
}

template <Cell C>
auto with_states(const Tensor& output, const State& state) {
  if constexpr (C == Cell::Lstm) {
    return std::tuple(output, state.hidden, state.cell);
  } else {
    return std::tuple(output, state.hidden);
  }
}

template <Cell C, class Initial>
auto padded(Context& context, const Tensor& input, const Initial& initial,
            const Tensors& parameters, bool has_biases, int64_t layers, double dropout, bool train,
            bool bidirectional, bool batch_first) {
  const State state = initial_state(context, initial, 3);
  const Stack stack{
      C, parameters, has_biases, layers, train && dropout != 0, bidirectional ? 2 : 1};
  return with_states<C>(run_padded(context, stack, input, batch_first, state), state);
}

template <Cell C, class Initial>
auto packed(Context& context, const Tensor& data, const Tensor& batch_sizes, const Initial& initial,
            const Tensors& parameters, bool has_biases, int64_t layers, double dropout, bool train,
            bool bidirectional) {
  const State state = initial_state(context, initial, 3);
  const Stack stack{
      C, parameters, has_biases, layers, train && dropout != 0, bidirectional ? 2 : 1};
  return with_states<C>(run_stack(context, stack, data, read_batch_sizes(batch_sizes, data), state),
                        state);
}

State step(Context& context, Cell cell, const Tensor& input, const Weights& weights, State state) {
  LITEVM_CHECK(input.rank() == 2, "expected an input of 2 dimensions, got shape {}", input.shape());
  check_state(state, {input.size(0)});
  run_layer(context, cell, input, {input.size(0)}, weights, state, false);
  return state;
}

template <Cell C>
Tensor single_cell(Context& context, const Tensor& input, const Tensor& hidden, const Tensor& w_ih,
                   const Tensor& w_hh, const Bias& b_ih, const Bias& b_hh) {
  return step(context, C, input, {w_ih, w_hh, b_ih, b_hh}, initial_state(context, hidden, 2))
      .hidden;
}

std::tuple<Tensor, Tensor> lstm_cell(Context& context, const Tensor& input, const Tensors& both,
                                     const Tensor& w_ih, const Tensor& w_hh, const Bias& b_ih,
                                     const Bias& b_hh) {
  const State state =
      step(context, Cell::Lstm, input, {w_ih, w_hh, b_ih, b_hh}, initial_state(context, both, 2));
  return {state.hidden, state.cell};
}

constexpr std::array kRows{
    op<single_cell<Cell::Tanh>>("aten::rnn_tanh_cell(Tensor input, Tensor hx, Tensor w_ih, Tensor "
                                "w_hh, Tensor? b_ih=None, Tensor? b_hh=None) -> Tensor"),
    op<padded<Cell::Tanh, Tensor>>("aten::rnn_tanh.input(Tensor input, Tensor hx, Tensor[] params, "
                                   "bool has_biases, int num_layers, float dropout, bool train, "
                                   "bool bidirectional, bool batch_first) -> (Tensor, Tensor)"),
    op<packed<Cell::Tanh, Tensor>>("aten::rnn_tanh.data(Tensor data, Tensor batch_sizes, Tensor "
                                   "hx, Tensor[] params, bool has_biases, int num_layers, float "
                                   "dropout, bool train, bool bidirectional) -> (Tensor, Tensor)"),
    op<single_cell<Cell::Relu>>("aten::rnn_relu_cell(Tensor input, Tensor hx, Tensor w_ih, Tensor "
                                "w_hh, Tensor? b_ih=None, Tensor? b_hh=None) -> Tensor"),
    op<padded<Cell::Relu, Tensor>>("aten::rnn_relu.input(Tensor input, Tensor hx, Tensor[] params, "
                                   "bool has_biases, int num_layers, float dropout, bool train, "
                                   "bool bidirectional, bool batch_first) -> (Tensor, Tensor)"),
    op<packed<Cell::Relu, Tensor>>("aten::rnn_relu.data(Tensor data, Tensor batch_sizes, Tensor "
                                   "hx, Tensor[] params, bool has_biases, int num_layers, float "
                                   "dropout, bool train, bool bidirectional) -> (Tensor, Tensor)"),
    op<single_cell<Cell::Gru>>("aten::gru_cell(Tensor input, Tensor hx, Tensor w_ih, Tensor w_hh, "
                               "Tensor? b_ih=None, Tensor? b_hh=None) -> Tensor"),
    op<padded<Cell::Gru, Tensor>>("aten::gru.input(Tensor input, Tensor hx, Tensor[] params, bool "
                                  "has_biases, int num_layers, float dropout, bool train, bool "
                                  "bidirectional, bool batch_first) -> (Tensor, Tensor)"),
    op<packed<Cell::Gru, Tensor>>("aten::gru.data(Tensor data, Tensor batch_sizes, Tensor hx, "
                                  "Tensor[] params, bool has_biases, int num_layers, float "
                                  "dropout, bool train, bool bidirectional) -> (Tensor, Tensor)"),
    op<lstm_cell>("aten::lstm_cell(Tensor input, Tensor[] hx, Tensor w_ih, Tensor w_hh, Tensor? "
                  "b_ih=None, Tensor? b_hh=None) -> (Tensor, Tensor)"),
    op<padded<Cell::Lstm, Tensors>>(
        "aten::lstm.input(Tensor input, Tensor[] hx, Tensor[] params, bool has_biases, int "
        "num_layers, float dropout, bool train, bool bidirectional, bool batch_first) -> (Tensor, "
        "Tensor, Tensor)"),
    op<packed<Cell::Lstm, Tensors>>(
        "aten::lstm.data(Tensor data, Tensor batch_sizes, Tensor[] hx, Tensor[] params, bool "
        "has_biases, int num_layers, float dropout, bool train, bool bidirectional) -> (Tensor, "
        "Tensor, Tensor)"),
};

}  // namespace

extern constinit const OpTable recurrent_operators{kRows};

}  // namespace litevm
