// Pooling over dense channels-last images.
#pragma once

#include "core/context.h"
#include "ops/kernels/window.h"

namespace litevm::kernels {

// A window that holds a NaN gives NaN.
void max_pool(const Context& context, const Windows& windows, int64_t channels, const float* input,
              float* output);

// Uses only the input and output sizes of `windows`.
void adaptive_average_pool(const Context& context, const Windows& windows, int64_t channels,
                           const float* input, float* output);

}  // namespace litevm::kernels
