// Softmax and its logarithm along any one dimension. `output` may be `input`.
#pragma once

#include "core/context.h"

namespace litevm::kernels {

// Normalises the middle dimension of a dense [outer][length][inner]. No size may be zero.
void softmax(const Context& context, const float* input, int64_t outer, int64_t length,
             int64_t inner, bool as_logarithm, float* output);

// One row, in place and on the calling thread.
void softmax_row(SimdTarget target, float* values, int64_t length);

}  // namespace litevm::kernels
