// Storing a result in a tensor that the caller supplied, as in-place and `out` overloads do.
#pragma once

#include "core/context.h"

namespace litevm {

// Copies `result` into `out`, resizing that if its shape differs. Returns `out`, which
// takes the parameters of a quantized result.
Tensor store_out(Context& context, const Tensor& out, const Tensor& result);

}  // namespace litevm
