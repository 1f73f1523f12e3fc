// Magnitudes, for operators that are built from them.
#pragma once

#include "core/layout.h"

namespace litevm::elementwise {

// torch.abs
Tensor magnitude(Context& context, Activation self);

}  // namespace litevm::elementwise
