#include "ops/recurrent/layer.h"

#include <mutex>

#include "core/copy.h"
#include "core/prepared_op.h"
#include "ops/kernels/recurrence.h"
#include "ops/nn/linear.h"
#include "ops/tensor/views.h"

namespace litevm::recurrent {

// Float32 hidden weights whose shapes have been checked by the time they are asked for.
class PackedHidden {
 public:
  const kernels::PackedRecurrence& get(const Context& context, const Weights& weights,
                                       Lifetime lifetime) const {
    const std::scoped_lock lock(mutex_);
    if (!packed_) {
      const Tensor& matrix = weights.hidden;
      const std::optional<Tensor>& bias = weights.hidden_bias;
      packed_ =
          kernels::pack_recurrence(context,
                                   {.shape = {.outputs = matrix.size(0), .inputs = matrix.size(1)},
                                    .weights = matrix.data<float>(),
                                    .strides = {matrix.stride(0), matrix.stride(1)},
                                    .bias = bias ? bias->data<float>() : nullptr,
                                    .bias_stride = bias ? bias->stride(0) : 0},
                                   lifetime);
    }
    LITEVM_CHECK(packed_->target == context.simd(), "weights packed for {} cannot run on {}",
                 simd_target_name(packed_->target), simd_target_name(context.simd()));
    return *packed_;
  }

 private:
  mutable std::mutex mutex_;
  mutable std::optional<kernels::PackedRecurrence> packed_;
};

namespace {

using kernels::count_gates;

// Packs the weights once, however often it is called.
Product prepare_product(const Tensor& weight, const std::optional<Tensor>& bias) {
  const std::shared_ptr<const PreparedOp> prepared = nn::prepare_linear(weight, bias, {});
  return [=](Context& context, const Tensor& rows) {
    const Tensor result = prepared ? prepared->run(context, rows, nullptr) : Tensor();
    return contiguous(context, result.defined() ? result : nn::linear(context, rows, weight, bias));
  };
}

void check_shape(const std::optional<Tensor>& tensor, IntSpan shape, std::string_view name) {
  LITEVM_CHECK(!tensor || tensor->shape() == shape, "expected {} of shape {}, got {}", name, shape,
               tensor->shape());
}

const Tensor& memory_of(Cell cell, const State& state) {
  return cell == Cell::Lstm ? state.cell : state.hidden;
}

void check_direction(Cell cell, const Tensor& data, const Weights& weights, const State& state) {
  const Tensor& memory = memory_of(cell, state);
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
}

// The input's share of the gates, for all the steps at once.
Tensor input_shares(Context& context, const Tensor& data, const Weights& weights) {
  return contiguous(context, weights.input_product
                                 ? weights.input_product(context, data)
                                 : nn::linear(context, data, weights.input, weights.input_bias));
}

// One direction, a tensor at a time: for float64, projections, int8 weights and single steps.
void run_by_steps(Context& context, Cell cell, const Tensor& data, IntSpan batch_sizes,
                  const Weights& weights, const State& state, bool backwards,
                  const Tensor& result) {
  const Tensor& memory = memory_of(cell, state);
  const int64_t width = memory.size(1);
  const int64_t gates = count_gates(cell) * width;
  const Tensor from_input = input_shares(context, data, weights);
  const Product from_hidden = weights.hidden_product
                                  ? weights.hidden_product
                                  : prepare_product(weights.hidden, weights.hidden_bias);
  Product project = weights.projection_product;
  if (weights.projection && !project) project = prepare_product(*weights.projection, std::nullopt);
  const Tensor unprojected = project ? context.empty(memory.shape(), data.dtype()) : state.hidden;

  int64_t done = 0;
  for (size_t step = 0; step < batch_sizes.size(); ++step) {
    context.check_deadline();
    const int64_t rows = batch_sizes[backwards ? batch_sizes.size() - 1 - step : step];
    const int64_t first = backwards ? data.size(0) - done - rows : done;
    const Tensor active = narrow(state.hidden, 0, 0, rows);
    const Tensor recurrence = from_hidden(context, active);
    dispatch(FloatElements(), data.dtype(), [&]<class T>() {
      for (int64_t row = 0; row < rows && width > 0; ++row) {
        T* own = memory.data<T>() + row * width;
        kernels::apply_gates(
            context.simd(),
            kernels::Gates<T>{cell, width, from_input.data<T>() + (first + row) * gates, width,
                              recurrence.data<T>() + row * gates, width, own, own,
                              unprojected.data<T>() + row * width});
      }
    });
    if (project) copy_into(context, active, project(context, narrow(unprojected, 0, 0, rows)));
    copy_into(context, narrow(result, 0, first, rows), active);
    done += rows;
  }
}

bool suits_kernel(const Weights& weights) {
  return weights.hidden.dtype() == DType::Float32 && !weights.projection &&
         (!weights.hidden_bias || weights.hidden_bias->dtype() == DType::Float32) &&
         (weights.packed_hidden || !weights.hidden_product);
}

void run_kernel(Context& context, Cell cell, const Tensor& data, IntSpan batch_sizes,
                std::span<const Weights> weights, std::span<const State> states,
                const Tensor& result) {
  std::array<PackedHidden, 2> for_this_call;
  std::array<Tensor, 2> from_input;
  std::array<kernels::Direction, 2> directions{};
  for (size_t i = 0; i < weights.size(); ++i) {
    const Weights& own = weights[i];
    from_input[i] = input_shares(context, data, own);
    directions[i] = {own.packed_hidden ? &own.packed_hidden->get(context, own, Lifetime::Program)
                                       : &for_this_call[i].get(context, own, Lifetime::Call),
                     from_input[i].data<float>(), states[i].hidden.data<float>(),
                     memory_of(cell, states[i]).data<float>()};
  }
  kernels::run_recurrence(context,
                          {cell, states[0].hidden.size(1), data.size(0), batch_sizes,
                           std::span(directions).first(weights.size()), result.data<float>()});
}

// 16-bit floats are computed as float32, and the states are rounded only at the end.
Tensor run_widened(Context& context, Cell cell, const Tensor& data, IntSpan batch_sizes,
                   std::span<const Weights> weights, std::span<const State> states) {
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
  std::vector<Weights> wide_weights;
  std::vector<State> working;
  for (size_t i = 0; i < weights.size(); ++i) {
    const Weights& own = weights[i];
    working.push_back({dense(states[i].hidden), dense(states[i].cell)});
    wide_weights.push_back({wide(own.input), wide(own.hidden), wide_if(own.input_bias),
                            wide_if(own.hidden_bias), wide_if(own.projection)});
  }
  const Tensor result = run_layer(context, cell, wide(data), batch_sizes, wide_weights, working);
  for (size_t i = 0; i < states.size(); ++i) {
    copy_into(context, states[i].hidden, working[i].hidden);
    if (states[i].cell.defined()) copy_into(context, states[i].cell, working[i].cell);
  }
  return cast(context, result, data.dtype());
}

}  // namespace

Weights prepared(Weights weights) {
  weights.input_product = prepare_product(weights.input, weights.input_bias);
  weights.hidden_product = prepare_product(weights.hidden, weights.hidden_bias);
  if (weights.projection)
    weights.projection_product = prepare_product(*weights.projection, std::nullopt);
  weights.packed_hidden = std::make_shared<const PackedHidden>();
  return weights;
}

Tensor run_layer(Context& context, Cell cell, const Tensor& data, IntSpan batch_sizes,
                 std::span<const Weights> weights, std::span<const State> states) {
  if (arithmetic_dtype(data.dtype()) != data.dtype())
    return run_widened(context, cell, data, batch_sizes, weights, states);
  for (size_t i = 0; i < weights.size(); ++i) check_direction(cell, data, weights[i], states[i]);
  const int64_t width = states[0].hidden.size(1);
  Tensor result =
      context.empty({data.size(0), checked_mul(width, std::ssize(weights))}, data.dtype());
  // For one step, packing pays only if it is done once for many calls.
  const bool repays_packing = batch_sizes.size() > 1 || weights[0].packed_hidden;
  if (data.dtype() == DType::Float32 && result.numel() > 0 && repays_packing &&
      std::all_of(weights.begin(), weights.end(), suits_kernel)) {
    run_kernel(context, cell, data, batch_sizes, weights, states, result);
    return result;
  }
  for (int64_t i = 0; i < std::ssize(weights); ++i) {
    run_by_steps(context, cell, data, batch_sizes, weights[i], states[i], i == 1,
                 narrow(result, 1, i * width, width));
  }
  return result;
}

}  // namespace litevm::recurrent
