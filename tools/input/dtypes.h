// What the readers of arguments need to know of a dtype.
#pragma once

#include <litevm/dtype.h>

namespace litevm::tools {

inline bool holds_fractions(DType dtype) {
  switch (dtype) {
    case DType::Float16:
    case DType::BFloat16:
    case DType::Float32:
    case DType::Float64:
    case DType::Complex64:
    case DType::Complex128: return true;
    default: return false;
  }
}

}  // namespace litevm::tools
