// For an out or in-place overload that a table cannot derive from the plain operator.
#pragma once

#include "core/context.h"

namespace litevm::elementwise {

// Copies `result`, which shares no memory with `out` unless it is `out`, into `out`, resizing that
// if its shape differs. Returns `out`.
Tensor store_out(Context& context, const Tensor& out, const Tensor& result);

}  // namespace litevm::elementwise
