// RNN, GRU and LSTM: single cells, and stacks of layers over padded or packed sequences.

#include "core/op_table.h"
#include "ops/nn/known.h"
#include "ops/nn/shortcuts.h"
#include "ops/recurrent/stack.h"

namespace litevm {
namespace {

using namespace recurrent;
using Tensors = std::vector<Tensor>;
using Bias = std::optional<Tensor>;

using nn::known;
using nn::Preparable;
using Prepared = std::vector<Weights>;  // Empty unless the parameters are constant.

size_t parameters_in_group(bool has_biases, bool projects) {
  return (has_biases ? 4 : 2) + (projects ? 1 : 0);
}

std::vector<Weights> group(const Tensors& parameters, bool has_biases, bool projects) {
  const size_t each = parameters_in_group(has_biases, projects);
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

// Only the state says for certain how the parameters are grouped.
Stack with_weights(Stack stack, const State& state, const Prepared& prepared,
                   const Tensors& parameters, bool has_biases) {
  const bool projects = state.cell.defined() && state.cell.size(2) != state.hidden.size(2);
  if (!prepared.empty() && prepared[0].projection.has_value() == projects) {
    stack.prepared = prepared;
  } else {
    stack.weights = group(parameters, has_biases, projects);
  }
  return stack;
}

template <Cell C>
using Results = decltype(with_states<C>(Tensor(), State()));

template <Cell C, class Initial>
Results<C> padded(const Prepared& prepared, Context& context, const Tensor& input,
                  const Initial& initial, const Tensors& parameters, bool has_biases,
                  int64_t layers, double dropout, bool train, bool bidirectional,
                  bool batch_first) {
  const State state = initial_state(context, initial, 3);
  const Stack stack = with_weights({C, {}, layers, train ? dropout : 0, bidirectional ? 2 : 1},
                                   state, prepared, parameters, has_biases);
  return with_states<C>(run_padded(context, stack, input, batch_first, state), state);
}

template <Cell C, class Initial>
Results<C> packed(const Prepared& prepared, Context& context, const Tensor& data,
                  const Tensor& batch_sizes, const Initial& initial, const Tensors& parameters,
                  bool has_biases, int64_t layers, double dropout, bool train, bool bidirectional) {
  const State state = initial_state(context, initial, 3);
  const Stack stack = with_weights({C, {}, layers, train ? dropout : 0, bidirectional ? 2 : 1},
                                   state, prepared, parameters, has_biases);
  return with_states<C>(run_packed(context, stack, data, batch_sizes, state), state);
}

template <Cell C, class Initial>
auto single_cell(const Prepared& prepared, Context& context, const Tensor& input,
                 const Initial& initial, const Tensor& w_ih, const Tensor& w_hh, const Bias& b_ih,
                 const Bias& b_hh)
    -> std::conditional_t<C == Cell::Lstm, std::tuple<Tensor, Tensor>, Tensor> {
  const Weights given{w_ih, w_hh, b_ih, b_hh};
  const State state = step(context, C, input, prepared.empty() ? given : prepared[0],
                           initial_state(context, initial, 2));
  if constexpr (C == Cell::Lstm) {
    return {state.hidden, state.cell};
  } else {
    return state.hidden;
  }
}

// `at` is the index of the parameters among the arguments. The flag for biases comes next.
Prepared prepare_stack(Context& context, KnownArguments arguments, size_t at) {
  if (!nn::are_known(arguments, {at, at + 1})) return {};
  return nn::unless_invalid([&] {
    const auto parameters = known<Tensors>(context, arguments, at);
    const bool has_biases = known<bool>(context, arguments, at + 1);
    // A projection has fewer rows than the next layer's input weights, which would be in its place.
    const size_t after = parameters_in_group(has_biases, false);
    const bool projects = parameters.size() > after && parameters[after].rank() == 2 &&
                          parameters[0].rank() == 2 &&
                          parameters[after].size(0) != parameters[0].size(0);
    Prepared groups = group(parameters, has_biases, projects);
    for (Weights& each : groups) each = prepared(std::move(each));
    return groups;
  });
}

Prepared prepare_cell(Context& context, KnownArguments arguments, size_t at) {
  if (!nn::are_known(arguments, {at, at + 1, at + 2, at + 3})) return {};
  return nn::unless_invalid([&] {
    return Prepared{prepared(
        {known<Tensor>(context, arguments, at), known<Tensor>(context, arguments, at + 1),
         known<Bias>(context, arguments, at + 2), known<Bias>(context, arguments, at + 3)})};
  });
}

template <auto Function, auto Prepare, size_t At>
std::unique_ptr<Shortcut> shortcut(Context& context, KnownArguments arguments) {
  Prepared groups = Prepare(context, arguments, At);
  if (groups.empty()) return nullptr;
  return std::make_unique<typename Preparable<Function>::With>(std::move(groups));
}

template <auto Function, auto Prepare, size_t At>
constexpr OpRow row(std::string_view schema) {
  return op<Preparable<Function>::plain>(schema).shortcut(shortcut<Function, Prepare, At>);
}

template <Cell C, class Initial = Tensor>
constexpr std::array<OpRow, 3> rows(std::string_view cell_schema, std::string_view padded_schema,
                                    std::string_view packed_schema) {
  return {row<single_cell<C, Initial>, prepare_cell, 2>(cell_schema),
          row<padded<C, Initial>, prepare_stack, 2>(padded_schema).with(Trait::Trains),
          row<packed<C, Initial>, prepare_stack, 3>(packed_schema).with(Trait::Trains)};
}

constexpr std::array kRows = join(
    rows<Cell::Tanh>(
        "aten::rnn_tanh_cell(Tensor input, Tensor hx, Tensor w_ih, Tensor w_hh, Tensor? b_ih=None, "
        "Tensor? b_hh=None) -> Tensor",
        "aten::rnn_tanh.input(Tensor input, Tensor hx, Tensor[] params, bool has_biases, "
        "int num_layers, float dropout, bool train, bool bidirectional, bool batch_first) -> "
        "(Tensor, Tensor)",
        "aten::rnn_tanh.data(Tensor data, Tensor batch_sizes, Tensor hx, Tensor[] params, "
        "bool has_biases, int num_layers, float dropout, bool train, bool bidirectional) -> "
        "(Tensor, Tensor)"),
    rows<Cell::Relu>(
        "aten::rnn_relu_cell(Tensor input, Tensor hx, Tensor w_ih, Tensor w_hh, Tensor? b_ih=None, "
        "Tensor? b_hh=None) -> Tensor",
        "aten::rnn_relu.input(Tensor input, Tensor hx, Tensor[] params, bool has_biases, "
        "int num_layers, float dropout, bool train, bool bidirectional, bool batch_first) -> "
        "(Tensor, Tensor)",
        "aten::rnn_relu.data(Tensor data, Tensor batch_sizes, Tensor hx, Tensor[] params, "
        "bool has_biases, int num_layers, float dropout, bool train, bool bidirectional) -> "
        "(Tensor, Tensor)"),
    rows<Cell::Gru>(
        "aten::gru_cell(Tensor input, Tensor hx, Tensor w_ih, Tensor w_hh, Tensor? b_ih=None, "
        "Tensor? b_hh=None) -> Tensor",
        "aten::gru.input(Tensor input, Tensor hx, Tensor[] params, bool has_biases, "
        "int num_layers, float dropout, bool train, bool bidirectional, bool batch_first) -> "
        "(Tensor, Tensor)",
        "aten::gru.data(Tensor data, Tensor batch_sizes, Tensor hx, Tensor[] params, "
        "bool has_biases, int num_layers, float dropout, bool train, bool bidirectional) -> "
        "(Tensor, Tensor)"),
    rows<Cell::Lstm, Tensors>(
        "aten::lstm_cell(Tensor input, Tensor[] hx, Tensor w_ih, Tensor w_hh, Tensor? b_ih=None, "
        "Tensor? b_hh=None) -> (Tensor, Tensor)",
        "aten::lstm.input(Tensor input, Tensor[] hx, Tensor[] params, bool has_biases, "
        "int num_layers, float dropout, bool train, bool bidirectional, bool batch_first) -> "
        "(Tensor, Tensor, Tensor)",
        "aten::lstm.data(Tensor data, Tensor batch_sizes, Tensor[] hx, Tensor[] params, "
        "bool has_biases, int num_layers, float dropout, bool train, bool bidirectional) -> "
        "(Tensor, Tensor, Tensor)"));

}  // namespace

extern constinit const OpTable recurrent_operators = selected<kRows>();

}  // namespace litevm
