// Matrix products over tensors.
#pragma once

#include <optional>

#include "core/prepared_op.h"

namespace litevm::nn {

// input @ weight.T + bias, as aten::linear. `clamp` applies to float32 with a bias of one dimension
// or none.
Tensor linear(const Context& context, const Tensor& input, const Tensor& weight,
              const std::optional<Tensor>& bias, const Clamp& clamp = {});

// Null unless the weights are a float32 matrix and vector, and the epilogue has no affine part.
std::unique_ptr<PreparedOp> prepare_linear(const Tensor& weight, const std::optional<Tensor>& bias,
                                           const Epilogue& epilogue);

}  // namespace litevm::nn
