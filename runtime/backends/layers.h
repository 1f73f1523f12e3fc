// Reads the operators that an engine could run as layers.
#pragma once

#include <litevm/engine.h>

#include <optional>

#include "ops/nn/convolution.h"

namespace litevm::backends {

struct Layer {
  // What its input must be.
  enum class Input : uint8_t { Images, Lines, Rows, Matrix };

  LayerSpec spec;  // Without its bounds.
  Input input = Input::Images;
  // Of a convolution, or the adjoint of a transposed one. Lines are images of height 1.
  std::optional<nn::Convolution> convolution;
  Tensor weight;  // In PyTorch's order. Undefined for pooling.
  std::optional<Tensor> bias;
  std::optional<Clamp> clamp;  // The operator's own.
};

bool may_be_layer(std::string_view name);

// Nothing if these arguments make it no float32 layer. Throws if the operator would.
std::optional<Layer> read_layer(std::string_view name, Context& context, KnownArguments arguments);

}  // namespace litevm::backends
