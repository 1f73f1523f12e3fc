#include "ops/recurrent/layer.h"

#include <cmath>

#include "core/copy.h"
#include "ops/nn/linear.h"
#include "ops/tensor/views.h"

namespace litevm::recurrent {
namespace {

// Packs the weights once, for all the steps.
Product prepare_product(const Tensor& weight, const std::optional<Tensor>& bias) {
  const std::shared_ptr<const PreparedOp> prepared = nn::prepare_linear(weight, bias, {});
  return [=](Context& context, const Tensor& rows) {
    const Tensor result = prepared ? prepared->run(context, rows, nullptr) : Tensor();
    return contiguous(context, result.defined() ? result : nn::linear(context, rows, weight, bias));
  };
}

int64_t count_gates(Cell cell) {
  if (cell == Cell::Lstm) return 4;
  return cell == Cell::Gru ? 3 : 1;
}

// One sequence's step. `x` and `h` are the gates' shares from the input and from the hidden state.
// `memory` is an LSTM's cell state or a GRU's previous hidden state, and may be `out`.
template <class T>
void update(Cell cell, int64_t width, const T* x, const T* h, T* memory, T* out) {
  for (int64_t i = 0; i < width; ++i) {
    const auto sum = [&](int gate) { return x[gate * width + i] + h[gate * width + i]; };
    const auto open = [&](int gate) { return 1 / (1 + std::exp(-sum(gate))); };
    if (cell == Cell::Lstm) {
      memory[i] = open(1) * memory[i] + open(0) * std::tanh(sum(2));
      out[i] = open(3) * std::tanh(memory[i]);
    } else if (cell == Cell::Gru) {
      const T fresh = std::tanh(x[2 * width + i] + open(0) * h[2 * width + i]);
      out[i] = (memory[i] - fresh) * open(1) + fresh;
    } else {
      out[i] = cell == Cell::Tanh ? std::tanh(sum(0)) : std::max(sum(0), T{0});
    }
  }
}

void check_shape(const std::optional<Tensor>& tensor, IntSpan shape, std::string_view name) {
  LITEVM_CHECK(!tensor || tensor->shape() == shape, "expected {} of shape {}, got {}", name, shape,
               tensor->shape());
}

// 16-bit floats are computed as float32, and the states are rounded only at the end.
Tensor run_widened(Context& context, Cell cell, const Tensor& data, IntSpan batch_sizes,
                   const Weights& weights, const State& state, bool backwards) {
  const auto wide = [&](const Tensor& tensor) {
    LITEVM_CHECK(tensor.dtype() == data.dtype(), "the input is {}, but a parameter is {}",
                 data.dtype(), tensor.dtype());
    return cast(context, tensor, DType::Float32);
  };
  const auto wide_if = [&](const std::optional<Tensor>& tensor) {
    return tensor ? std::optional(wide(*tensor)) : std::nullopt;
  };
  const auto dense = [&](const Tensor& tensor) {
    return tensor.defined() ? contiguous(context, wide(tensor)) : tensor;
  };
  const State working{dense(state.hidden), dense(state.cell)};
  const Tensor result =
      run_layer(context, cell, wide(data), batch_sizes,
                {wide(weights.input), wide(weights.hidden), wide_if(weights.input_bias),
                 wide_if(weights.hidden_bias), wide_if(weights.projection)},
                working, backwards);
  copy_into(context, state.hidden, working.hidden);
  if (state.cell.defined()) copy_into(context, state.cell, working.cell);
  return cast(context, result, data.dtype());
}

}  // namespace

Tensor run_layer(Context& context, Cell cell, const Tensor& data, IntSpan batch_sizes,
                 const Weights& weights, const State& state, bool backwards) {
  if (arithmetic_dtype(data.dtype()) != data.dtype())
    return run_widened(context, cell, data, batch_sizes, weights, state, backwards);
  const Tensor& memory = cell == Cell::Lstm ? state.cell : state.hidden;
  const int64_t width = memory.size(1);
  const int64_t outputs = state.hidden.size(1);
  const int64_t gates = checked_mul(count_gates(cell), width);
  check_shape(weights.input, {gates, data.size(1)}, "input weights");
  check_shape(weights.hidden, {gates, outputs}, "hidden weights");
  check_shape(weights.input_bias, {gates}, "an input bias");
  check_shape(weights.hidden_bias, {gates}, "a hidden bias");
  check_shape(weights.projection, {outputs, width}, "projection weights");
  if (!weights.projection) check_shape(state.hidden, memory.shape(), "a hidden state");
  LITEVM_CHECK(memory.dtype() == data.dtype() && state.hidden.dtype() == data.dtype(),
               "the input is {}, and so must the states be", data.dtype());

  const Tensor from_input =
      contiguous(context, weights.input_product
                              ? weights.input_product(context, data)
                              : nn::linear(context, data, weights.input, weights.input_bias));
  const Product from_hidden = weights.hidden_product
                                  ? weights.hidden_product
                                  : prepare_product(weights.hidden, weights.hidden_bias);
  const Product project =
      weights.projection ? prepare_product(*weights.projection, std::nullopt) : Product();
  const Tensor unprojected = project ? context.empty(memory.shape(), data.dtype()) : state.hidden;
  Tensor result = context.empty({data.size(0), outputs}, data.dtype());

  int64_t done = 0;
  for (size_t step = 0; step < batch_sizes.size(); ++step) {
    context.check_deadline();
    const int64_t rows = batch_sizes[backwards ? batch_sizes.size() - 1 - step : step];
    const int64_t first = backwards ? data.size(0) - done - rows : done;
    const Tensor active = narrow(state.hidden, 0, 0, rows);
    const Tensor recurrence = from_hidden(context, active);
    dispatch(FloatElements(), data.dtype(), [&]<class T>() {
      for (int64_t row = 0; row < rows && width > 0; ++row) {
        update(cell, width, from_input.data<T>() + (first + row) * gates,
               recurrence.data<T>() + row * gates, memory.data<T>() + row * width,
               unprojected.data<T>() + row * width);
      }
    });
    if (project) copy_into(context, active, project(context, narrow(unprojected, 0, 0, rows)));
    copy_into(context, narrow(result, 0, first, rows), active);
    done += rows;
  }
  return result;
}

}  // namespace litevm::recurrent
