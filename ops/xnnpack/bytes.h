// The statically quantized values of the operators that an XNNPACK delegate is lowered to.
//
// They are plain uint8 tensors, for which real = (byte - zero point) * scale, and every operator is
// given those parameters. An int8 value is held 128 greater, which is how the kernels take it.
#pragma once

#include "core/context.h"
#include "ops/kernels/bytes.h"
#include "ops/kernels/int8_conversion.h"

namespace litevm::xnnpack {

// Throws unless it is positive and normal. `whose` completes "the scale of".
float checked_scale(double scale, std::string_view whose);

kernels::ByteEncoding checked_encoding(double scale, int64_t zero_point, std::string_view whose);

// How a result is quantized, and the bytes that it is clamped to.
struct Quantizing {
  Quantizing(double scale, int64_t zero_point, int64_t low, int64_t high);

  // The kernels apply only the lower bound, since calibration seldom leaves room above the upper.
  kernels::ByteOutput output() const { return {.zero = encoding.zero_point, .low = low}; }
  void apply_upper_bound(const Context& context, const Tensor& dense) const;

  kernels::ByteEncoding encoding;
  int32_t low;
  int32_t high;
};

void check_bytes(const Tensor& input);

// A 4-D tensor of bytes, dense and channels-last. It may be relaid.
Tensor bytes_by_pixel(const Context& context, const Tensor& images);

}  // namespace litevm::xnnpack
