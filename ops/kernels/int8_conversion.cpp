#include "ops/kernels/int8_conversion.h"

#include "ops/kernels/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/kernels/int8_conversion.cpp"
#include <hwy/foreach_target.h>

#include "ops/kernels/int8-inl.h"

HWY_BEFORE_NAMESPACE();
namespace litevm::kernels::HWY_NAMESPACE {
namespace {

// A signed byte is handled as the unsigned one that is 128 greater, which differs in its top bit.
int32_t flip_of(ByteEncoding encoding) {
  return encoding.is_signed ? 128 : 0;
}

template <class D>
HWY_INLINE void quantize_with(D d, const float* from, int64_t count, ByteEncoding encoding,
                              uint8_t* to) {
  const hn::Rebind<int32_t, D> ints;
  const hn::Rebind<uint8_t, D> bytes;
  const int32_t zero = encoding.zero_point + flip_of(encoding);
  const auto inverse = hn::Set(d, 1 / encoding.scale);
  const auto low = hn::Set(d, static_cast<float>(-zero));
  const auto high = hn::Set(d, static_cast<float>(255 - zero));
  const auto flip = hn::Set(bytes, static_cast<uint8_t>(flip_of(encoding)));
  for (int64_t i = 0; i < count; i += kLanesOf<D>) {
    const int64_t at = vector_start<D>(i, count);
    const auto steps = hn::Mul(hn::LoadU(d, from + at), inverse);
    const auto clamped = hn::Max(hn::IfThenElse(hn::Lt(steps, high), steps, high), low);
    const auto level = hn::Add(round_small(d, clamped), hn::Set(ints, zero));
    hn::StoreU(hn::Xor(hn::DemoteTo(bytes, level), flip), bytes, to + at);
  }
}

template <class D>
HWY_INLINE void dequantize_with(D d, const uint8_t* from, int64_t count, ByteEncoding encoding,
                                float* to) {
  const hn::Rebind<int32_t, D> ints;
  const hn::Rebind<uint8_t, D> bytes;
  const auto zero = hn::Set(ints, encoding.zero_point + flip_of(encoding));
  const auto scale = hn::Set(d, encoding.scale);
  const auto flip = hn::Set(bytes, static_cast<uint8_t>(flip_of(encoding)));
  for (int64_t i = 0; i < count; i += kLanesOf<D>) {
    const int64_t at = vector_start<D>(i, count);
    const auto level = hn::PromoteTo(ints, hn::Xor(hn::LoadU(bytes, from + at), flip));
    hn::StoreU(hn::Mul(hn::ConvertTo(d, hn::Sub(level, zero)), scale), d, to + at);
  }
}

void quantize_run(const float* from, int64_t count, ByteEncoding encoding, uint8_t* to) {
  if (count >= kLanes) return quantize_with(Floats(), from, count, encoding, to);
  quantize_with(OneFloat(), from, count, encoding, to);
}

void dequantize_run(const uint8_t* from, int64_t count, ByteEncoding encoding, float* to) {
  if (count >= kLanes) return dequantize_with(Floats(), from, count, encoding, to);
  dequantize_with(OneFloat(), from, count, encoding, to);
}

}  // namespace
}  // namespace litevm::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace litevm::kernels {

void quantize_bytes(SimdTarget target, const float* from, int64_t count, ByteEncoding encoding,
                    uint8_t* to) {
  LITEVM_DISPATCH(target, quantize_run)(from, count, encoding, to);
}

void dequantize_bytes(SimdTarget target, const uint8_t* from, int64_t count, ByteEncoding encoding,
                      float* to) {
  LITEVM_DISPATCH(target, dequantize_run)(from, count, encoding, to);
}

}  // namespace litevm::kernels
#endif
