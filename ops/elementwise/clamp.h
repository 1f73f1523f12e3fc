// Limiting elements to a range: clamp, and the activations that are cases of it.
#pragma once

#include <optional>

#include "core/layout.h"
#include "core/scalar.h"

namespace litevm::elementwise {

// At least one limit must be given. A NaN, in an element or a limit, gives NaN.
Tensor clamp(Context& context, Activation self, const std::optional<Scalar>& min,
             const std::optional<Scalar>& max);

}  // namespace litevm::elementwise
