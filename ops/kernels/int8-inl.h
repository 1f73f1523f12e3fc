// Vector helpers that the int8 kernels share. Compiled once for each target.
//
// One vector of bytes widens to four of int32. Instructions do that, and undo it, within 128-bit
// blocks, which gives *block order*: the first vector has bytes 0-3, 16-19, 32-35 and so on, and
// the second has 4-7, 20-23, 36-39. A kernel that works in that order needs no shuffle across
// blocks.

#if defined(LITEVM_OPS_KERNELS_INT8_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef LITEVM_OPS_KERNELS_INT8_INL_H
#undef LITEVM_OPS_KERNELS_INT8_INL_H
#else
#define LITEVM_OPS_KERNELS_INT8_INL_H
#endif

#include <array>

#include "ops/kernels/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace litevm::kernels::HWY_NAMESPACE {

using Ints = hn::ScalableTag<int32_t>;

// A *strip* is as many channels as a vector has bytes.
constexpr int64_t kStrip = 4 * kLanes;

// The nearest integer to a value below 2^22 in size, with halves going to even. Highway's portable
// NearestInt is wrong for some values next to a half; this addition is right on every target.
template <class D>
HWY_INLINE auto round_small(D d, hn::Vec<D> value) {
  const hn::Rebind<int32_t, D> ints;
  const auto magic = hn::Set(d, 0x1.8p23F);
  return hn::Sub(hn::BitCast(ints, hn::Add(value, magic)), hn::BitCast(ints, magic));
}

// Stores clamp(step + zero point, low, 255) ^ flip for four vectors of steps.
class Narrower {
 public:
  HWY_INLINE Narrower(int32_t zero_point, int32_t low, int32_t flip = 0)
      : zero_point_(static_cast<int16_t>(zero_point)),
        low_(static_cast<uint8_t>(low)),
        flip_(static_cast<uint8_t>(flip)) {}

  // The steps are in block order.
  template <class D>
  HWY_INLINE void store_blocks(D d, const hn::Vec<D> (&steps)[4], uint8_t* to) const {
#if HWY_TARGET == HWY_SCALAR || HWY_TARGET == HWY_EMU128
    int32_t lanes[4 * kLanesOf<D>];
    for (int i = 0; i < 4; ++i) hn::StoreU(steps[i], d, lanes + i * kLanesOf<D>);
    for (const int32_t step : lanes)
      *to++ =
          static_cast<uint8_t>(std::clamp<int64_t>(int64_t{step} + zero_point_, low_, 255) ^ flip_);
#else
    hn::StoreU(narrow(d, steps), hn::Repartition<uint8_t, D>(), to);
#endif
  }

  // The steps are in plain order, and the first `count` are wanted, which reach into vector `Last`.
  template <int Last>
  HWY_INLINE void store(const hn::Vec<Ints> (&steps)[4], int64_t count, uint8_t* to) const {
#if HWY_TARGET == HWY_AVX3
    const __m512i order = _mm512_set_epi32(15, 11, 7, 3, 14, 10, 6, 2, 13, 9, 5, 1, 12, 8, 4, 0);
    const __m512i bytes = _mm512_permutexvar_epi32(order, narrow(Ints(), steps).raw);
    if (count == (Last + 1) * kLanes && Last != 2) {
      std::memcpy(to, &bytes, (Last + 1) * kLanes);
    } else {
      _mm512_mask_storeu_epi8(to, ~uint64_t{0} >> (kStrip - count), bytes);
    }
#else
#if HWY_TARGET == HWY_AVX2
    const __m256i order = _mm256_set_epi32(7, 3, 6, 2, 5, 1, 4, 0);
    const __m256i bytes = _mm256_permutevar8x32_epi32(narrow(Ints(), steps).raw, order);
#else
    std::array<uint8_t, kStrip> bytes{};
    store_blocks(Ints(), steps, bytes.data());
#endif
    if (count == (Last + 1) * kLanes) {
      std::memcpy(to, &bytes, (Last + 1) * kLanes);
    } else {
      const auto staged = bytes;
      std::memcpy(to, &staged, std::min(count, kStrip));
    }
#endif
  }

 private:
#if HWY_TARGET == HWY_AVX3
  HWY_INLINE static __m512i to_shorts(__m512i a, __m512i b) {
    return _mm512_packs_epi32(a, b);
  }
  HWY_INLINE static __m512i to_bytes(__m512i a, __m512i b) {
    return _mm512_packus_epi16(a, b);
  }
#endif
#if HWY_TARGET == HWY_AVX3 || HWY_TARGET == HWY_AVX2
  HWY_INLINE static __m256i to_shorts(__m256i a, __m256i b) {
    return _mm256_packs_epi32(a, b);
  }
  HWY_INLINE static __m256i to_bytes(__m256i a, __m256i b) {
    return _mm256_packus_epi16(a, b);
  }
  HWY_INLINE static __m128i to_shorts(__m128i a, __m128i b) {
    return _mm_packs_epi32(a, b);
  }
  HWY_INLINE static __m128i to_bytes(__m128i a, __m128i b) {
    return _mm_packus_epi16(a, b);
  }
#elif HWY_TARGET == HWY_NEON
  HWY_INLINE static int16x8_t to_shorts(int32x4_t a, int32x4_t b) {
    return vqmovn_high_s32(vqmovn_s32(a), b);
  }
  HWY_INLINE static uint8x16_t to_bytes(int16x8_t a, int16x8_t b) {
    return vqmovun_high_s16(vqmovun_s16(a), b);
  }
#endif

#if HWY_TARGET != HWY_SCALAR && HWY_TARGET != HWY_EMU128
  template <class D>
  HWY_INLINE hn::Vec<hn::Repartition<uint8_t, D>> narrow(D, const hn::Vec<D> (&steps)[4]) const {
    const hn::Repartition<int16_t, D> shorts;
    const hn::Repartition<uint8_t, D> bytes;
    using Halves = hn::Vec<decltype(shorts)>;
    const auto zero_point = hn::Set(shorts, zero_point_);
    const auto first = hn::SaturatedAdd(Halves{to_shorts(steps[0].raw, steps[1].raw)}, zero_point);
    const auto second = hn::SaturatedAdd(Halves{to_shorts(steps[2].raw, steps[3].raw)}, zero_point);
    const hn::Vec<decltype(bytes)> levels{to_bytes(first.raw, second.raw)};
    return hn::Xor(hn::Max(levels, hn::Set(bytes, low_)), hn::Set(bytes, flip_));
  }
#endif

  int16_t zero_point_;
  uint8_t low_;
  uint8_t flip_;
};

// The nearest integers, with halves to even, or something as far out of a byte's range. NaN is
// high.
template <class D>
HWY_INLINE hn::Vec<hn::Rebind<int32_t, D>> round_to_steps(D d, hn::Vec<D> values) {
  const auto most = hn::Set(d, 256.0F);
#if HWY_TARGET == HWY_AVX3 || HWY_TARGET == HWY_AVX2
  // Given a NaN, x86 returns its second operand. What is too negative becomes the least int32.
  const auto cut = hn::Min(values, most).raw;
  if constexpr (kLanesOf<D> == 4) return {_mm_cvtps_epi32(cut)};
  if constexpr (kLanesOf<D> == 8) return {_mm256_cvtps_epi32(cut)};
#if HWY_TARGET == HWY_AVX3
  if constexpr (kLanesOf<D> == 16) return {_mm512_cvtps_epi32(cut)};
#endif
#else
  const auto cut = hn::IfThenElse(hn::Lt(values, most), values, most);
  return round_small(d, hn::Max(cut, hn::Neg(most)));
#endif
}

// The same for float(sums) * scales, where the scales are finite.
template <class D>
HWY_INLINE hn::Vec<D> rescale(D, hn::Vec<D> sums, hn::Vec<hn::Rebind<float, D>> scales) {
  const hn::Rebind<float, D> d;
  const auto steps = hn::Mul(hn::ConvertTo(d, sums), scales);
#if HWY_TARGET == HWY_NEON
  return hn::Vec<D>{vcvtnq_s32_f32(steps.raw)};
#else
  return round_to_steps(d, steps);
#endif
}

// A strip's share of an array that has a value for each channel, with zeros past the last one.
template <class T>
HWY_INLINE std::array<T, kStrip> strip_of(const T* values, int64_t count) {
  std::array<T, kStrip> lanes{};
  if (count >= kStrip) {
    std::memcpy(lanes.data(), values, sizeof(lanes));
  } else {
    std::copy_n(values, count, lanes.data());
  }
  return lanes;
}

// Turns the sums of one strip into bytes, as Int8Output describes.
class Requantizer {
 public:
  HWY_INLINE Requantizer(const float* scales, int64_t count, int32_t zero_point, int32_t low)
      : narrower_(zero_point, low), count_(count) {
    const auto lanes = strip_of(scales, count);
    LITEVM_UNROLLED
    for (int i = 0; i < 4; ++i) scales_[i] = hn::LoadU(Floats(), lanes.data() + i * kLanes);
  }

  // The channels reach into vector `Last`.
  template <int Last>
  HWY_INLINE void store(const int32_t* sums, uint8_t* to) const {
    hn::Vec<Ints> steps[4];
    LITEVM_UNROLLED
    for (int i = 0; i < 4; ++i) {
      steps[i] = i <= Last ? rescale(Ints(), hn::LoadU(Ints(), sums + i * kLanes), scales_[i])
                           : hn::Zero(Ints());
    }
    narrower_.store<Last>(steps, count_, to);
  }

 private:
  Vector scales_[4];
  Narrower narrower_;
  int64_t count_;
};

}  // namespace litevm::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
