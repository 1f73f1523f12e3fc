// Adding one pixel's channels to another's, for operators that gather or scatter whole pixels.
#pragma once

#include <cstdint>

namespace litevm::kernels {

// sums += weight * values. Blocks of a fixed size let the compiler use vectors without -O3.
template <class T>
void accumulate(T* __restrict sums, const T* __restrict values, T weight, int64_t count) {
  constexpr int64_t kBlock = 8;
  for (; count >= kBlock; count -= kBlock, sums += kBlock, values += kBlock) {
    for (int64_t i = 0; i < kBlock; ++i) sums[i] += weight * values[i];
  }
  for (int64_t i = 0; i < count; ++i) sums[i] += weight * values[i];
}

}  // namespace litevm::kernels
