// Element-wise work on the stored integers, or *levels*, of tensors quantized per tensor.
#pragma once

#include "core/layout.h"
#include "ops/kernels/bytes.h"
#include "ops/quantized/quantized_tensor.h"

namespace litevm::quantized {

inline const uint8_t* bytes_of(const Tensor& tensor) {
  return static_cast<const uint8_t*>(tensor.raw_data());
}
inline uint8_t* writable_bytes_of(const Tensor& tensor) {
  return static_cast<uint8_t*>(tensor.raw_data());
}

// What the byte kernels add to each level of `dtype`. Throws unless that has eight bits.
int32_t flip_of(DType dtype);
// A zero point as they take it. Throws unless the dtype can hold it.
int32_t unsigned_zero(DType dtype, QParams qparams);
kernels::ByteOutput byte_output(DType dtype, QParams qparams, bool relu = false);

// round(steps) + zero point, saturated.
int64_t round_to_level(float steps, DType dtype, int64_t zero_point);

// Dequantizes as PyTorch's vector loops do on x86, which may differ from dequantize_value in the
// last bit.
float dequantize_fused(int64_t level, QParams qparams);

// These give the format that the input suggests, and take its memory if they may.

// `function` must return levels that the dtype can hold. For eight bits it becomes a table.
Tensor map_levels(Context& context, Activation self, QParams result,
                  FunctionRef<int64_t(int64_t)> function);
// Dequantizes, applies `function` and quantizes, as PyTorch's engine-independent kernels do.
Tensor map_reals(Context& context, Activation self, QParams result,
                 FunctionRef<float(float)> function);
Tensor clamp_levels(Context& context, Activation self, Limits limits);

// A real sum as QNNPACK computes it, or XNNPACK if it rounds halves up. It stays real if its scales
// are out of their range. Only the second scale may be negative.
kernels::BytePair in_fixed_point(const kernels::BytePair& sum, float result_scale);

// Both broadcast `a` and `b` to `result`, and all three have one dtype.
void combine_levels(const Context& context, const Tensor& result, const Tensor& a, const Tensor& b,
                    FunctionRef<int64_t(int64_t, int64_t)> function);
void combine_levels(const Context& context, const Tensor& result, const Tensor& a, const Tensor& b,
                    const kernels::BytePair& pair);

}  // namespace litevm::quantized
