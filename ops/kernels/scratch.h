// Memory for a kernel, counted against the call's budget.
#pragma once

#include "core/context.h"
#include "core/shape.h"
#include "ops/kernels/window.h"

namespace litevm::kernels {

inline Ref<Storage> allocate_floats(const Context& context, IntSpan shape, Lifetime lifetime) {
  return context.allocate(checked_mul(count_elements(shape), sizeof(float)), lifetime);
}

// `copies` aligned arrays of `count` items each, not initialised.
template <class T>
class Scratch {
 public:
  Scratch(const Context& context, int64_t count, size_t copies = 1)
      : stride_(checked_mul(divide_up(checked_mul(count, sizeof(T)), kAlignment), kAlignment)),
        storage_(context.allocate(checked_mul(stride_, static_cast<int64_t>(copies)))) {}

  T* get(size_t copy = 0) const { return reinterpret_cast<T*>(storage_->data() + copy * stride_); }

 private:
  int64_t stride_;  // In bytes.
  Ref<Storage> storage_;
};

}  // namespace litevm::kernels
