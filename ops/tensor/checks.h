// Checks of dtypes that operators of every family make.
#pragma once

#include <litevm/tensor.h>

#include "core/dtypes.h"

namespace litevm {

inline void check_floating(const Tensor& tensor) {
  LITEVM_CHECK(is_floating(tensor.dtype()), "not implemented for {} tensors", tensor.dtype());
}

// Elements with different scales cannot be moved into one tensor as they are.
inline void check_not_quantized(const Tensor& tensor) {
  LITEVM_CHECK(!is_quantized(tensor.dtype()), "not implemented for {} tensors", tensor.dtype());
}

}  // namespace litevm
