// Growing or cropping the edges of a tensor, for operators that are built from it.
#pragma once

#include <optional>
#include <string>

#include "core/layout.h"
#include "core/shape.h"

namespace litevm {

// torch.nn.functional.pad. Amounts come in pairs, the last dimension's first.
Tensor pad(Context& context, Activation self, const Dims& amounts, const std::string& mode,
           std::optional<double> value);

}  // namespace litevm
