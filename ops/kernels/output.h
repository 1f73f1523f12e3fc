// Where a kernel's results go, and what happens to them on the way.
#pragma once

#include <litevm/system.h>

#include <cstdint>

#include "core/epilogue.h"

namespace litevm::kernels {

// data[i] := clamp(curve(result) + residual[i]). `data` overlaps nothing that the kernel reads.
struct Output {
  float* data = nullptr;
  const float* residual = nullptr;  // Null: none.
  Clamp clamp{};
  Curve curve{};

  Output operator+(int64_t offset) const {
    return {data + offset, residual != nullptr ? residual + offset : nullptr, clamp, curve};
  }

  // What an inner loop does as it stores. A curve needs more registers than those loops can spare,
  // so it, and whatever follows it, is left to apply_curve while the results are still in cache.
  Output before_curve() const { return curve ? Output{data} : *this; }
};

// Finishes `rows` of results that were stored with before_curve(). Does nothing without a curve.
void apply_curve(SimdTarget target, const Output& output, int64_t rows, int64_t columns,
                 int64_t stride);

}  // namespace litevm::kernels
