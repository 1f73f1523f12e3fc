// Products of float32 rows, or *tokens*, with int8 weights. Each token is quantized by its own
// range.
#pragma once

#include "ops/kernels/int8_conversion.h"
#include "ops/kernels/int8_convolution.h"

namespace litevm::kernels {

// Spreads the range of one or more values, widened to hold zero, over a byte, as XNNPACK does. If
// that range is not finite, the scale is NaN.
ByteEncoding quantize_token(SimdTarget target, const float* from, int64_t count, bool is_signed,
                            uint8_t* to);

// Dense matrices, of one row or more. A result is sum * its token's scale * scale + bias.
struct TokenProduct {
  const float* tokens = nullptr;
  int64_t count = 0;
  const float* scales = nullptr;  // These two have a value for each output channel.
  const float* bias = nullptr;
  float* results = nullptr;
};

// Stores the sum of each channel's weights, less their zero points.
void total_int8_weights(const Int8FilterShape& shape, const Int8Weights& weights, int32_t* totals);

// The filter has one group and one tap.
void multiply_int8_tokens(const Context& context, const PackedInt8Filter& filter,
                          const int32_t* totals, const TokenProduct& product);

}  // namespace litevm::kernels
