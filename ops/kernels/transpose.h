// Transposition, which is how images pass between NCHW and NHWC.
#pragma once

#include "core/context.h"

namespace litevm::kernels {

// From [batch][rows][columns] to [batch][columns][rows].
void transpose(const Context& context, const float* from, int64_t batch, int64_t rows,
               int64_t columns, float* to);

}  // namespace litevm::kernels
