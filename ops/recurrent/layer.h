// One direction of one recurrent layer. Every recurrent operator is built from it.
#pragma once

#include <litevm/tensor.h>

#include <functional>
#include <optional>

#include "core/context.h"

namespace litevm::recurrent {

enum class Cell : uint8_t { Tanh, Relu, Gru, Lstm };

// Gives rows @ weight.T + bias.
using Product = std::function<Tensor(Context& context, const Tensor& rows)>;

struct Weights {
  Tensor input;
  Tensor hidden;
  std::optional<Tensor> input_bias;
  std::optional<Tensor> hidden_bias;
  std::optional<Tensor> projection;
  // Where these are set, they do the multiplying, and the tensors above give only their shapes.
  Product input_product{};
  Product hidden_product{};
};

// Contiguous matrices with a row for each sequence, updated in place. Only an LSTM has `cell`.
struct State {
  Tensor hidden;
  Tensor cell;
};

// `data` is packed: step t has the next batch_sizes[t] rows, one for each of the first sequences.
// Returns the hidden state for each of those rows.
Tensor run_layer(Context& context, Cell cell, const Tensor& data, IntSpan batch_sizes,
                 const Weights& weights, const State& state, bool backwards);

}  // namespace litevm::recurrent
