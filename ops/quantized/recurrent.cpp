// Dynamically quantized LSTM, GRU and RNN: the float ones, with quantized linear layers inside.

#include <numeric>

#include "core/copy.h"
#include "ops/quantized/linear.h"
#include "ops/quantized/packed_object.h"
#include "ops/recurrent/stack.h"
#include "ops/tensor/views.h"

namespace litevm::quantized {
namespace {

using recurrent::Cell;
using recurrent::State;
using Tensors = std::vector<Tensor>;
using Linear = std::shared_ptr<const PackedLinear>;

constexpr Literal kCellClass = "__torch__.torch.classes.rnn.CellParamsBase";

Linear linear_in(const Object& object) {
  return {object.native, &object.native_as<PackedLinear>()};
}

// Each linear layer holds its own bias.
struct CellLayers {
  recurrent::Weights weights() const {
    const auto product = [](const Linear& layer) {
      return [layer](Context& context, const Tensor& rows) {
        return layer->run_dynamic(context, rows);
      };
    };
    return {.input = input->weight(),
            .hidden = hidden->weight(),
            .input_product = product(input),
            .hidden_product = product(hidden)};
  }

  Linear input;
  Linear hidden;
};

// What a file holds for a cell.
Value cell_state(std::string_view kind, std::vector<Value> tensors, std::vector<Value> floats,
                 std::vector<Value> ints, std::vector<Value> linears) {
  return Value::tuple({kind, Value::list(TypeKind::Tensor, std::move(tensors)),
                       Value::list(TypeKind::Float, std::move(floats)),
                       Value::list(TypeKind::Int, std::move(ints)),
                       Value::list(Type::parse(kLinearClass), std::move(linears))});
}

class CellParameters final : public NativeState {
 public:
  CellParameters(Context& context, const Tuple& state)
      : kind_(state[0].as_str()),
        tensors_(unbox<Tensors>(context, state[1])),
        floats_(unbox<std::vector<double>>(context, state[2])),
        ints_(unbox<Dims>(context, state[3])) {
    for (Tensor& each : tensors_) each = alias(each);
    if (kind_ == "quantized_dynamic" || kind_ == "quantized_fp16") {
      linears_ = state[4].as_list().items();
      LITEVM_CHECK(linears_.size() == 2, "a cell has two linear layers, got {}", linears_.size());
      layers_ = {linear_in(linears_[0].as_object()), linear_in(linears_[1].as_object())};
      return;
    }
    LITEVM_CHECK(
        kind_ == "quantized" && tensors_.size() == 6 && floats_.size() == 2 && ints_.size() == 2,
        "cannot read the parameters of a recurrent cell of kind '{}'", kind_);
    const auto layer = [&](size_t i) {
      return std::make_shared<const PackedLinear>(
          context, as_quantized(tensors_[i], {floats_[i], ints_[i]}), tensors_[2 + i]);
    };
    layers_ = {layer(0), layer(1)};
  }

  recurrent::Weights weights() const { return layers_.weights(); }

  std::optional<Value> call_method(Context& context, std::string_view name) const override {
    if (name != "__getstate__") return std::nullopt;
    std::vector<Value> copies;
    copies.reserve(tensors_.size());
    for (const Tensor& each : tensors_) copies.emplace_back(clone(context, each));
    return cell_state(kind_, std::move(copies), {floats_.begin(), floats_.end()},
                      {ints_.begin(), ints_.end()}, linears_);
  }

 private:
  std::string kind_;
  Tensors tensors_;
  std::vector<double> floats_;
  Dims ints_;
  std::vector<Value> linears_;
  CellLayers layers_;
};

std::shared_ptr<const NativeState> restore(Context& context, const Value& state) {
  return std::make_shared<const CellParameters>(context, items_of(state, 5));
}

constexpr std::array kClasses{ClassRow{kCellClass, restore}};

Value make_dynamic(Context& context, const Value& input, const Value& hidden,
                   const Tensor& input_bias, const Tensor& hidden_bias, bool reduce_range) {
  return make_packed(context, kClasses[0],
                     cell_state("quantized_dynamic", {pinned(input_bias), pinned(hidden_bias)}, {},
                                {reduce_range ? 1 : 0}, {input, hidden}));
}

Value make_half(Context& context, const Value& input, const Value& hidden) {
  return make_packed(context, kClasses[0],
                     cell_state("quantized_fp16", {}, {}, {}, {input, hidden}));
}

// The sum of each row less its zero points. Only PyTorch needs these, to load the state again.
Tensor row_totals(const Context& context, const Tensor& weight) {
  LITEVM_CHECK(weight.rank() == 2, "expected a matrix of weights, got shape {}", weight.shape());
  Tensor totals = context.empty({weight.size(0)}, DType::Int32);
  const int64_t width = weight.size(1);
  const int64_t start = -qparams_of(weight).zero_point * width;
  const auto* row = static_cast<const int8_t*>(weight.raw_data());
  for (int64_t i = 0; i < weight.size(0); ++i, row += width)
    totals.data<int32_t>()[i] = static_cast<int32_t>(std::accumulate(row, row + width, start));
  return totals;
}

Value make_from_reals(Context& context, const Tensor& input, const Tensor& hidden,
                      const Tensor& input_bias, const Tensor& hidden_bias) {
  const Tensor first = quantize_dynamically(context, contiguous(context, input), DType::QInt8);
  const Tensor second = quantize_dynamically(context, contiguous(context, hidden), DType::QInt8);
  return make_packed(
      context, kClasses[0],
      cell_state("quantized",
                 {as_integers(first), as_integers(second), pinned(input_bias), pinned(hidden_bias),
                  row_totals(context, first), row_totals(context, second)},
                 {qparams_of(first).scale, qparams_of(second).scale},
                 {qparams_of(first).zero_point, qparams_of(second).zero_point}, {}));
}

recurrent::Stack make_stack(Cell cell, const List& parameters, int64_t layers, double dropout,
                            bool bidirectional) {
  recurrent::Stack stack{cell, {}, layers, dropout, bidirectional ? 2 : 1};
  for (const Value& each : parameters)
    stack.weights.push_back(each.as_object().native_as<CellParameters>().weights());
  return stack;
}

// An LSTM's schema ends in options that say no more than its parameters do.
template <Cell C, class Initial, class... Options>
auto padded(Context& context, const Tensor& input, const Initial& initial, const List& parameters,
            bool /*has_biases*/, int64_t layers, double dropout, bool train, bool bidirectional,
            bool batch_first, Options... /*options*/) {
  const State state = recurrent::initial_state(context, initial, 3);
  const auto stack = make_stack(C, parameters, layers, train ? dropout : 0, bidirectional);
  return recurrent::with_states<C>(run_padded(context, stack, input, batch_first, state), state);
}

template <Cell C, class Initial, class... Options>
auto packed(Context& context, const Tensor& data, const Tensor& batch_sizes, const Initial& initial,
            const List& parameters, bool /*has_biases*/, int64_t layers, double dropout, bool train,
            bool bidirectional, Options... /*options*/) {
  const State state = recurrent::initial_state(context, initial, 3);
  const auto stack = make_stack(C, parameters, layers, train ? dropout : 0, bidirectional);
  return recurrent::with_states<C>(run_packed(context, stack, data, batch_sizes, state), state);
}

template <Cell C, class Initial>
auto single_cell(Context& context, const Tensor& input, const Initial& initial, Object& from_input,
                 Object& from_hidden, const Tensor& /*input_bias*/, const Tensor& /*hidden_bias*/) {
  const CellLayers layers{linear_in(from_input), linear_in(from_hidden)};
  const State state =
      step(context, C, input, layers.weights(), recurrent::initial_state(context, initial, 2));
  if constexpr (C == Cell::Lstm) {
    return std::tuple(state.hidden, state.cell);
  } else {
    return state.hidden;
  }
}

constexpr Literal kStack =
    "[] params, bool has_biases, int num_layers, float dropout, bool train, bool bidirectional";
constexpr Literal kLstmEnd =
    ", *, ScalarType? dtype=None, bool use_dynamic=False) -> (Tensor, Tensor, Tensor)";
constexpr Literal kGruEnd = ") -> (Tensor, Tensor)";
constexpr auto kLinears = kSchema<kLinearClass, " w_ih, ", kLinearClass, " w_hh">;

template <Literal Name, Cell C>
constexpr OpRow kSingleCell = op<single_cell<C, Tensor>>(
    kSchema<Name, "(Tensor input, Tensor hx, ", kLinears, ", Tensor b_ih, Tensor b_hh) -> Tensor">);

constexpr std::array kRows{
    op<make_dynamic>(
        kSchema<"quantized::make_quantized_cell_params_dynamic(", kLinears,
                ", Tensor bias_ih, Tensor bias_hh, bool reduce_range=False) -> ", kCellClass>)
        .with(Trait::MayReturnInput),
    op<make_half>(
        kSchema<"quantized::make_quantized_cell_params_fp16(", kLinears, ") -> ", kCellClass>)
        .with(Trait::MayReturnInput),
    op<make_from_reals>(kSchema<"quantized::make_quantized_cell_params(Tensor w_ih, Tensor w_hh, "
                                "Tensor b_ih, Tensor b_hh) -> ",
                                kCellClass>)
        .with(Trait::MayReturnInput),
    op<padded<Cell::Lstm, Tensors, std::optional<DType>, bool>>(
        kSchema<"aten::quantized_lstm.input(Tensor input, Tensor[] hx, ", kCellClass, kStack,
                ", bool batch_first", kLstmEnd>)
        .with(Trait::Trains),
    op<packed<Cell::Lstm, Tensors, std::optional<DType>, bool>>(
        kSchema<"aten::quantized_lstm.data(Tensor data, Tensor batch_sizes, Tensor[] hx, ",
                kCellClass, kStack, kLstmEnd>)
        .with(Trait::Trains),
    op<padded<Cell::Gru, Tensor>>(kSchema<"aten::quantized_gru.input(Tensor input, Tensor hx, ",
                                          kCellClass, kStack, ", bool batch_first", kGruEnd>)
        .with(Trait::Trains),
    op<packed<Cell::Gru, Tensor>>(
        kSchema<"aten::quantized_gru.data(Tensor data, Tensor batch_sizes, Tensor hx, ", kCellClass,
                kStack, kGruEnd>)
        .with(Trait::Trains),
    op<single_cell<Cell::Lstm, Tensors>>(
        kSchema<"quantized::quantized_lstm_cell_dynamic(Tensor input, Tensor[] hx, ", kLinears,
                ", Tensor bias_ih, Tensor bias_hh) -> (Tensor, Tensor)">),
    kSingleCell<"quantized::quantized_gru_cell_dynamic", Cell::Gru>,
    kSingleCell<"quantized::quantized_rnn_tanh_cell_dynamic", Cell::Tanh>,
    kSingleCell<"quantized::quantized_rnn_relu_cell_dynamic", Cell::Relu>,
};

}  // namespace
}  // namespace litevm::quantized

namespace litevm {

extern constinit const OpTable quantized_rnn_operators =
    selected<quantized::kRows, quantized::kClasses>();

}  // namespace litevm
