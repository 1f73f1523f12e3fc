// RNN, GRU and LSTM: single cells, and stacks of layers over padded or packed sequences.

#include "core/op_table.h"
#include "ops/recurrent/packing.h"
#include "ops/recurrent/stack.h"

namespace litevm {
namespace {

using namespace recurrent;
using Tensors = std::vector<Tensor>;
using Bias = std::optional<Tensor>;

std::vector<Weights> group(const Tensors& parameters, bool has_biases, const State& state) {
  const bool projects = state.cell.defined() && state.cell.size(2) != state.hidden.size(2);
  const size_t each = (has_biases ? 4 : 2) + (projects ? 1 : 0);
  LITEVM_CHECK(parameters.size() % each == 0,
               "expected {} parameters for each layer, got {} in all", each, parameters.size());
  std::vector<Weights> groups;
  auto next = parameters.begin();
  const auto take_if = [&](bool is_present) { return is_present ? Bias(*next++) : std::nullopt; };
  while (next != parameters.end())
    groups.push_back(
        {*next++, *next++, take_if(has_biases), take_if(has_biases), take_if(projects)});
  return groups;
}

template <Cell C, class Initial>
auto padded(Context& context, const Tensor& input, const Initial& initial,
            const Tensors& parameters, bool has_biases, int64_t layers, double dropout, bool train,
            bool bidirectional, bool batch_first) {
  const State state = initial_state(context, initial, 3);
  const Stack stack{C, group(parameters, has_biases, state), layers, train ? dropout : 0,
                    bidirectional ? 2 : 1};
  return with_states<C>(run_padded(context, stack, input, batch_first, state), state);
}

template <Cell C, class Initial>
auto packed(Context& context, const Tensor& data, const Tensor& batch_sizes, const Initial& initial,
            const Tensors& parameters, bool has_biases, int64_t layers, double dropout, bool train,
            bool bidirectional) {
  const State state = initial_state(context, initial, 3);
  const Stack stack{C, group(parameters, has_biases, state), layers, train ? dropout : 0,
                    bidirectional ? 2 : 1};
  return with_states<C>(run_stack(context, stack, data, read_batch_sizes(batch_sizes, data), state),
                        state);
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
                                   "bool bidirectional, bool batch_first) -> (Tensor, Tensor)")
        .with(Trait::Trains),
    op<packed<Cell::Tanh, Tensor>>("aten::rnn_tanh.data(Tensor data, Tensor batch_sizes, Tensor "
                                   "hx, Tensor[] params, bool has_biases, int num_layers, float "
                                   "dropout, bool train, bool bidirectional) -> (Tensor, Tensor)")
        .with(Trait::Trains),
    op<single_cell<Cell::Relu>>("aten::rnn_relu_cell(Tensor input, Tensor hx, Tensor w_ih, Tensor "
                                "w_hh, Tensor? b_ih=None, Tensor? b_hh=None) -> Tensor"),
    op<padded<Cell::Relu, Tensor>>("aten::rnn_relu.input(Tensor input, Tensor hx, Tensor[] params, "
                                   "bool has_biases, int num_layers, float dropout, bool train, "
                                   "bool bidirectional, bool batch_first) -> (Tensor, Tensor)")
        .with(Trait::Trains),
    op<packed<Cell::Relu, Tensor>>("aten::rnn_relu.data(Tensor data, Tensor batch_sizes, Tensor "
                                   "hx, Tensor[] params, bool has_biases, int num_layers, float "
                                   "dropout, bool train, bool bidirectional) -> (Tensor, Tensor)")
        .with(Trait::Trains),
    op<single_cell<Cell::Gru>>("aten::gru_cell(Tensor input, Tensor hx, Tensor w_ih, Tensor w_hh, "
                               "Tensor? b_ih=None, Tensor? b_hh=None) -> Tensor"),
    op<padded<Cell::Gru, Tensor>>("aten::gru.input(Tensor input, Tensor hx, Tensor[] params, bool "
                                  "has_biases, int num_layers, float dropout, bool train, bool "
                                  "bidirectional, bool batch_first) -> (Tensor, Tensor)")
        .with(Trait::Trains),
    op<packed<Cell::Gru, Tensor>>("aten::gru.data(Tensor data, Tensor batch_sizes, Tensor hx, "
                                  "Tensor[] params, bool has_biases, int num_layers, float "
                                  "dropout, bool train, bool bidirectional) -> (Tensor, Tensor)")
        .with(Trait::Trains),
    op<lstm_cell>("aten::lstm_cell(Tensor input, Tensor[] hx, Tensor w_ih, Tensor w_hh, Tensor? "
                  "b_ih=None, Tensor? b_hh=None) -> (Tensor, Tensor)"),
    op<padded<Cell::Lstm, Tensors>>(
        "aten::lstm.input(Tensor input, Tensor[] hx, Tensor[] params, bool has_biases, int "
        "num_layers, float dropout, bool train, bool bidirectional, bool batch_first) -> (Tensor, "
        "Tensor, Tensor)")
        .with(Trait::Trains),
    op<packed<Cell::Lstm, Tensors>>(
        "aten::lstm.data(Tensor data, Tensor batch_sizes, Tensor[] hx, Tensor[] params, bool "
        "has_biases, int num_layers, float dropout, bool train, bool bidirectional) -> (Tensor, "
        "Tensor, Tensor)")
        .with(Trait::Trains),
};

}  // namespace

extern constinit const OpTable recurrent_operators{kRows};

}  // namespace litevm
