// One recurrent layer, in one direction or two. Every recurrent operator is built from it.
#pragma once

#include <litevm/tensor.h>

#include <functional>
#include <optional>

#include "core/block.h"
#include "core/context.h"
#include "ops/kernels/gates.h"

namespace litevm::recurrent {

using kernels::Cell;

// Gives rows @ weight.T + bias.
using Product = std::function<Tensor(Context& context, const Tensor& rows)>;

class PackedHidden;

// Of one direction.
struct Weights {
  Tensor input;
  Tensor hidden;
  std::optional<Tensor> input_bias;
  std::optional<Tensor> hidden_bias;
  std::optional<Tensor> projection;
  // Where these are set, they do the multiplying, and the tensors above give only their shapes.
  Product input_product{};
  Product hidden_product{};
  Product projection_product{};
  std::shared_ptr<const PackedHidden> packed_hidden{};
};

// The same weights, which are constant and so can be packed once, when they are first used.
Weights prepared(Weights weights);

// Contiguous matrices with a row for each sequence, updated in place. Only an LSTM has `cell`.
struct State {
  Tensor hidden;
  Tensor cell;
};

// `data` is packed: step t has the next batch_sizes[t] rows, one for each of the first sequences.
// There are weights and a state for each direction, and a second one goes backwards. Returns the
// hidden states for each of those rows, with the directions side by side.
Tensor run_layer(Context& context, Cell cell, const Tensor& data, IntSpan batch_sizes,
                 std::span<const Weights> weights, std::span<const State> states);

}  // namespace litevm::recurrent
