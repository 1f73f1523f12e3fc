// Where an operator that changes only some elements of its first argument writes.
#pragma once

#include "core/copy.h"
#include "core/layout.h"
#include "ops/tensor/checks.h"

namespace litevm {

inline bool is_in_place(Activation self) {
  return self.reuse == Activation::Reuse::Intended;
}

// `self` in an in-place call, and otherwise a copy in `format`. It is never relaid.
inline Tensor destination_for(Context& context, Activation self, MemoryFormat format) {
  settle_layout(context, self.tensor);
  return is_in_place(self) ? self.tensor : clone(context, self.tensor, format);
}

}  // namespace litevm
