// A tensor of zeros, for operators that write only some elements of their result.
#pragma once

#include "core/copy.h"

namespace litevm {

inline Tensor zeros(const Context& context, IntSpan shape, DType dtype) {
  Tensor result = context.empty(shape, dtype);
  fill(context, result, 0);
  return result;
}

}  // namespace litevm
