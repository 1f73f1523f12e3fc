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

void quantize_run(const float* from, int64_t count, ByteEncoding encoding, float multiplier,
                  uint8_t* to) {
  const int32_t flip = flip_of(encoding);
  const Narrower narrower(encoding.zero_point + flip, 0, flip);
  const Vector inverse = hn::Set(Floats(), multiplier);
  const auto quantize_strip = [&](const float* reals, int64_t wanted, uint8_t* bytes) HWY_ATTR {
    hn::Vec<Ints> steps[4];
    LITEVM_UNROLLED
    for (int i = 0; i < 4; ++i)
      steps[i] =
          round_to_steps(Floats(), hn::Mul(hn::LoadU(Floats(), reals + i * kLanes), inverse));
    narrower.store<3>(steps, wanted, bytes);
  };
  int64_t at = 0;
  for (; at + kStrip <= count; at += kStrip) quantize_strip(from + at, kStrip, to + at);
  if (at < count) quantize_strip(strip_of(from + at, count - at).data(), count - at, to + at);
}

template <class D>
HWY_INLINE std::array<float, 2> range_with(D d, const float* values, int64_t count) {
  auto least = hn::LoadU(d, values);
  auto most = least;
  auto nans = hn::Zero(d);
  // Two vectors at a time shorten the chains of minima and maxima.
  for (int64_t i = 0; i < count; i += 2 * kLanesOf<D>) {
    const auto first = hn::LoadU(d, values + vector_start<D>(i, count));
    const auto second = hn::LoadU(d, values + vector_start<D>(i + kLanesOf<D>, count));
    least = hn::Min(least, hn::Min(first, second));
    most = hn::Max(most, hn::Max(first, second));
    nans = hn::Or(nans, hn::VecFromMask(d, hn::Or(hn::IsNaN(first), hn::IsNaN(second))));
  }
  constexpr float kNaN = std::numeric_limits<float>::quiet_NaN();
  if (!hn::AllFalse(d, hn::MaskFromVec(nans))) return {kNaN, kNaN};
  return {hn::GetLane(hn::MinOfLanes(d, least)), hn::GetLane(hn::MaxOfLanes(d, most))};
}

std::array<float, 2> range_run(const float* values, int64_t count) {
  return count >= kLanes ? range_with(Floats(), values, count)
                         : range_with(OneFloat(), values, count);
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
  quantize_bytes(target, from, count, encoding, 1 / encoding.scale, to);
}

void quantize_bytes(SimdTarget target, const float* from, int64_t count, ByteEncoding encoding,
                    float multiplier, uint8_t* to) {
  LITEVM_DISPATCH(target, quantize_run)(from, count, encoding, multiplier, to);
}

void dequantize_bytes(SimdTarget target, const uint8_t* from, int64_t count, ByteEncoding encoding,
                      float* to) {
  LITEVM_DISPATCH(target, dequantize_run)(from, count, encoding, to);
}

std::array<float, 2> find_range(SimdTarget target, const float* values, int64_t count) {
  return LITEVM_DISPATCH(target, range_run)(values, count);
}

}  // namespace litevm::kernels
#endif
