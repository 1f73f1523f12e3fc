// Limiting elements to a range: clamp, and the activations that are cases of it.
#pragma once

#include <optional>

#include "core/layout.h"
#include "core/scalar.h"

namespace litevm::elementwise {

// At least one limit must be given. As in PyTorch, a NaN limit gives NaN when there are two
// limits, and is ignored when it is the only one.
Tensor clamp(Context& context, Activation self, const std::optional<Scalar>& min,
             const std::optional<Scalar>& max);

}  // namespace litevm::elementwise
