// Between float32 and bytes that stand for (byte - zero point) * scale.
#pragma once

#include <litevm/system.h>

#include <array>
#include <cstdint>

namespace litevm::kernels {

struct ByteEncoding {
  float scale = 1;
  int32_t zero_point = 0;  // One that a byte can hold.
  bool is_signed = false;
};

// Multiplies by 1 / scale, rounds halves to even and saturates. NaN gives the highest byte.
void quantize_bytes(SimdTarget target, const float* from, int64_t count, ByteEncoding encoding,
                    uint8_t* to);
// For a scale that is itself the rounded inverse of `multiplier`.
void quantize_bytes(SimdTarget target, const float* from, int64_t count, ByteEncoding encoding,
                    float multiplier, uint8_t* to);

void dequantize_bytes(SimdTarget target, const uint8_t* from, int64_t count, ByteEncoding encoding,
                      float* to);

// The least and the greatest of one or more values. Both are NaN if any value is.
std::array<float, 2> find_range(SimdTarget target, const float* values, int64_t count);

}  // namespace litevm::kernels
