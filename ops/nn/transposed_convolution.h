// Transposed convolution over one to three spatial dimensions.
#pragma once

#include "ops/nn/convolution.h"

namespace litevm::nn {

// `adjoint` is the convolution to transpose, whose output channels are those of the batched
// `input`. It has no bias of its own.
Tensor convolve_transposed(Context& context, const Convolution& adjoint, const Tensor& input,
                           const std::optional<Tensor>& bias, IntSpan output_padding);

}  // namespace litevm::nn
