// Between float32 and bytes that stand for (byte - zero point) * scale.
#pragma once

#include <litevm/system.h>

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

void dequantize_bytes(SimdTarget target, const uint8_t* from, int64_t count, ByteEncoding encoding,
                      float* to);

}  // namespace litevm::kernels
