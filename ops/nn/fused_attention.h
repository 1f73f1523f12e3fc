// The way from tensors and masks to the fused attention kernel.
#pragma once

#include "ops/nn/attention.h"

namespace litevm::nn {

// Does what attend() does and returns true, if the operands are float32 and only the result is
// wanted. Some result is not empty.
bool attend_fused(const Context& context, const Tensor& query, const Tensor& key,
                  const Tensor& value, const Tensor& result, const Attention& attention);

}  // namespace litevm::nn
