// Transposed convolution over one to three spatial dimensions.
#pragma once

#include "ops/nn/convolution.h"

namespace litevm::nn {

// Everything about one but its input. The constructor checks that the parts agree.
struct TransposedConvolution {
  // `forward` is the convolution to transpose, and has no bias of its own.
  TransposedConvolution(Convolution forward, std::optional<Tensor> bias, IntSpan output_padding);

  Convolution adjoint;
  std::optional<Tensor> bias;
  Dims output_padding;
  int64_t channels;  // Of the result.
};

// `input` is batched, and may be relaid. `clamp` applies to float32 only.
Tensor convolve(Context& context, const TransposedConvolution& convolution, const Tensor& input,
                const Clamp& clamp = {});

// Null unless the weights are float32, and the epilogue fits them and adds no residual.
std::unique_ptr<PreparedOp> prepare_convolution(const TransposedConvolution& convolution,
                                                const Epilogue& epilogue, Layout layout);

}  // namespace litevm::nn
