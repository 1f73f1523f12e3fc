// Dropout, for layers that have it inside.
#pragma once

#include "core/layout.h"

namespace litevm {

// aten::dropout. Unless it is training, it returns its input.
Tensor dropout(Context& context, Activation input, double p, bool train);

}  // namespace litevm
