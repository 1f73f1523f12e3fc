// Where a kernel's results go, and what happens to them on the way.
#pragma once

#include <cstdint>

#include "core/epilogue.h"

namespace litevm::kernels {

// data[i] := clamp(result + residual[i]). `data` overlaps nothing that the kernel reads.
struct Output {
  float* data = nullptr;
  const float* residual = nullptr;  // Null: none.
  Clamp clamp{};

  Output operator+(int64_t offset) const {
    return {data + offset, residual != nullptr ? residual + offset : nullptr, clamp};
  }
};

}  // namespace litevm::kernels
