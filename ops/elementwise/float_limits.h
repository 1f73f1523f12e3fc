// The limits of the floating dtypes, since std::numeric_limits does not know the halves.
#pragma once

#include <litevm/dtype.h>

#include <limits>

namespace litevm {

// The bits in the significand, with the implicit one.
constexpr int significant_bits(DType dtype) {
  if (dtype == DType::Float16) return 11;
  if (dtype == DType::BFloat16) return 8;
  return dtype == DType::Float32 ? 24 : 53;
}

constexpr double largest_finite(DType dtype) {
  if (dtype == DType::Float16) return 0x1.ffcp15;
  if (dtype == DType::BFloat16) return 0x1.fep127;
  if (dtype == DType::Float32) return std::numeric_limits<float>::max();
  return std::numeric_limits<double>::max();
}

}  // namespace litevm
