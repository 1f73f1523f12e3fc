// Activation functions, for layers that are built from them.
#pragma once

#include "core/layout.h"

namespace litevm::elementwise {

// `approximate` is "none" or "tanh".
Tensor gelu(Context& context, Activation self, const std::string& approximate);

}  // namespace litevm::elementwise
