#include "ops/xnnpack/bytes.h"

#include <cmath>

#include "core/check.h"
#include "core/copy.h"

namespace litevm::xnnpack {

float checked_scale(double scale, std::string_view whose) {
  LITEVM_CHECK(
      scale >= std::numeric_limits<float>::min() && scale <= std::numeric_limits<float>::max(),
      "the scale of {} must be finite and positive, got {}", whose, scale);
  return static_cast<float>(scale);
}

kernels::ByteEncoding checked_encoding(double scale, int64_t zero_point, std::string_view whose) {
  LITEVM_CHECK(0 <= zero_point && zero_point <= 255, "the zero point of {} is {}, which is no byte",
               whose, zero_point);
  return {checked_scale(scale, whose), static_cast<int32_t>(zero_point)};
}

Quantizing::Quantizing(double scale, int64_t zero_point, int64_t low, int64_t high)
    : encoding(checked_encoding(scale, zero_point, "the result")),
      low(static_cast<int32_t>(low)),
      high(static_cast<int32_t>(high)) {
  LITEVM_CHECK(0 <= low && low <= high && high <= 255, "{} to {} is not a range of bytes", low,
               high);
}

void Quantizing::apply_upper_bound(const Context& context, const Tensor& dense) const {
  if (high == 255) return;
  auto* bytes = dense.data<uint8_t>();
  context.parallel_ranges(dense.numel(), 1 << 17, [&](int64_t begin, int64_t end) {
    kernels::clamp_bytes(context.simd(), bytes + begin, end - begin, 0, low, high, bytes + begin);
  });
}

void check_bytes(const Tensor& input) {
  LITEVM_CHECK(input.dtype() == DType::UInt8, "expected a uint8 input, got {}", input.dtype());
}

Tensor bytes_by_pixel(const Context& context, const Tensor& images) {
  if (images.is_contiguous(MemoryFormat::ChannelsLast)) return images;
  Tensor result = context.empty(images.shape(), DType::UInt8, MemoryFormat::ChannelsLast);
  // A picture arrives as a few planes, which have a quicker way than a general copy.
  if (images.size(1) <= 4 && images.is_contiguous()) {
    kernels::interleave_bytes(context.simd(), images.data<uint8_t>(), images.size(0),
                              images.size(1), images.size(2) * images.size(3),
                              result.data<uint8_t>());
  } else {
    copy_into(context, result, images);
  }
  return result;
}

}  // namespace litevm::xnnpack
