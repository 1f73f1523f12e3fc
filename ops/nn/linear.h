// Matrix products over tensors.
#pragma once

#include <optional>

#include "core/prepared_op.h"
#include "core/scalar.h"

namespace litevm::nn {

// The dtype in which a product of such matrices is computed. Throws for one that has none.
DType product_dtype(DType dtype);

// result := left @ right.T + bias, unchecked. All have one product dtype and some elements, and
// `left` and `result` are contiguous.
void multiply_into(const Context& context, const Tensor& left, const Tensor& right,
                   const std::optional<Tensor>& bias, const Tensor& result,
                   const Clamp& clamp = {});

// product := beta * addend + alpha * product, where a factor of 0 hides even a NaN. `product` is
// contiguous and has the product dtype of `addend`, which must broadcast to it.
void scale_and_add(const Context& context, const Tensor& product, const Tensor& addend,
                   const Scalar& beta, const Scalar& alpha);

// input @ weight.T + bias, as aten::linear. `clamp` applies to float32 with a bias of one dimension
// or none.
Tensor linear(const Context& context, const Tensor& input, const Tensor& weight,
              const std::optional<Tensor>& bias, const Clamp& clamp = {});

// Null unless the weights are a float32 matrix and vector, and the epilogue has no affine part.
std::unique_ptr<PreparedOp> prepare_linear(const Tensor& weight, const std::optional<Tensor>& bias,
                                           const Epilogue& epilogue);

}  // namespace litevm::nn
