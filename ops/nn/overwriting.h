// For kernels that can write each row over the one they read, which halves what the cache must
// hold.
#pragma once

#include "core/layout.h"

namespace litevm::nn {

// Where to put a contiguous result like `dense`, which is `argument` or else a copy of it.
inline Tensor result_over(const Context& context, const Tensor& dense, Activation argument) {
  const bool is_spare = !dense.is(argument.tensor) || argument.reuse == Activation::Reuse::Allowed;
  const bool looks_new = dense.offset() == 0 && !is_relaid(dense) &&
                         dense.strides() == IntSpan(strides_for(dense.shape()));
  return is_spare && looks_new ? dense : context.empty(dense.shape(), dense.dtype());
}

}  // namespace litevm::nn
