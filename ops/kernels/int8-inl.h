// Vector helpers that the int8 kernels share. Compiled once for each target.

#if defined(LITEVM_OPS_KERNELS_INT8_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef LITEVM_OPS_KERNELS_INT8_INL_H
#undef LITEVM_OPS_KERNELS_INT8_INL_H
#else
#define LITEVM_OPS_KERNELS_INT8_INL_H
#endif

#include "ops/kernels/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace litevm::kernels::HWY_NAMESPACE {

// The nearest integer to a value below 2^22 in size, with halves going to even. Highway's portable
// NearestInt is wrong for some values next to a half; this addition is right on every target.
template <class D>
HWY_INLINE auto round_small(D d, hn::Vec<D> value) {
  const hn::Rebind<int32_t, D> ints;
  const auto magic = hn::Set(d, 0x1.8p23F);
  return hn::Sub(hn::BitCast(ints, hn::Add(value, magic)), hn::BitCast(ints, magic));
}

// Turns sums into bytes as Int8Output describes.
class Requantizer {
 public:
  HWY_INLINE Requantizer(int32_t zero_point, int32_t low) : zero_point_(zero_point), low_(low) {}

  template <class D>
  HWY_INLINE void store(D d, hn::Vec<hn::Rebind<int32_t, D>> sums, hn::Vec<D> scales,
                        uint8_t* to) const {
    const hn::Rebind<int32_t, D> ints;
    const hn::Rebind<uint8_t, D> bytes;
    const auto steps =
        hn::Max(scaled(d, sums, scales), hn::Set(d, static_cast<float>(low_ - zero_point_)));
    const auto levels = hn::Add(round_small(d, steps), hn::Set(ints, zero_point_));
    hn::StoreU(hn::DemoteTo(bytes, levels), bytes, to);
  }

  // Two vectors whose bytes adjoin.
  template <class D, class V>
  HWY_INLINE void store(D d, V first, V second, hn::Vec<D> first_scales, hn::Vec<D> second_scales,
                        uint8_t* to) const {
#if HWY_TARGET == HWY_AVX2
    // Packing them together saturates for free, and halves the work of narrowing.
    if constexpr (kLanesOf<D> == 8) {
      const __m256i steps =
          _mm256_packs_epi32(_mm256_cvtps_epi32(scaled(d, first, first_scales).raw),
                             _mm256_cvtps_epi32(scaled(d, second, second_scales).raw));
      const __m256i levels =
          _mm256_adds_epi16(steps, _mm256_set1_epi16(static_cast<int16_t>(zero_point_)));
      const __m128i bytes =
          _mm_packus_epi16(_mm256_castsi256_si128(levels), _mm256_extracti128_si256(levels, 1));
      _mm_storeu_si128(reinterpret_cast<__m128i*>(to),
                       _mm_max_epu8(_mm_shuffle_epi32(bytes, _MM_SHUFFLE(3, 1, 2, 0)),
                                    _mm_set1_epi8(static_cast<char>(low_))));
      return;
    }
#endif
    store(d, first, first_scales, to);
    store(d, second, second_scales, to + kLanesOf<D>);
  }

 private:
  // Cut at the top of the range.
  template <class D, class V>
  HWY_INLINE hn::Vec<D> scaled(D d, V sums, hn::Vec<D> scales) const {
    return hn::Min(hn::Mul(hn::ConvertTo(d, sums), scales),
                   hn::Set(d, static_cast<float>(255 - zero_point_)));
  }

  int32_t zero_point_;
  int32_t low_;
};

}  // namespace litevm::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
