// An exponential for softmax, attention and recurrent gates, which can do without subnormal
// results. It is half the work of a general one. Compiled once for each target.

#if defined(LITEVM_OPS_KERNELS_QUICK_EXP_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef LITEVM_OPS_KERNELS_QUICK_EXP_INL_H
#undef LITEVM_OPS_KERNELS_QUICK_EXP_INL_H
#else
#define LITEVM_OPS_KERNELS_QUICK_EXP_INL_H
#endif

#include <limits>

#include "ops/kernels/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace litevm::kernels::HWY_NAMESPACE {

constexpr float kHidden = -std::numeric_limits<float>::infinity();

constexpr float kLn2 = 0.693147181F;

// The minimax polynomial for 2^x within a half of zero, highest power first. Its relative error is
// under 1e-7.
constexpr float kPowerOfTwo[] = {0.00132647274F, 0.00967151297F, 0.0555073375F,
                                 0.240222421F,   0.693146978F,   1.0F};

// exp(x) * 2^Headroom as (1 + fraction * slope) * scale, for x that rounds to an exponent from -127
// to 128 once the headroom is added. At those ends, `scale` is 0 and infinity.
template <int Headroom = 0>
struct Exponential {
  HWY_INLINE explicit Exponential(Vector x) {
    const Floats d;
    const Vector log2_e = hn::Set(d, 1.44269504F);
    // Adding 1.5 * 2^23 rounds to a whole number, and leaves the biased exponent in the low bits.
    const Vector rounder = hn::Set(d, 0x1.8p23F + 127 + Headroom);
    const Vector shifted = hn::MulAdd(x, log2_e, rounder);
    scale = hn::BitCast(d, hn::ShiftLeft<23>(hn::BitCast(hn::RebindToUnsigned<Floats>(), shifted)));
    fraction = hn::MulAdd(x, log2_e, hn::Sub(rounder, shifted));
    slope = hn::Set(d, kPowerOfTwo[0]);
    LITEVM_UNROLLED for (int i = 1; i < 5; ++i) slope =
        hn::MulAdd(slope, fraction, hn::Set(d, kPowerOfTwo[i]));
  }

  HWY_INLINE Vector significand() const {
    return hn::MulAdd(slope, fraction, hn::Set(Floats(), 1.0F));
  }

  Vector scale;
  Vector fraction;
  Vector slope;
};

// exp(value - top) * 2^Headroom, where `top` is no less than `value`. It passes NaN through, and
// gives exactly 0 below the normal floats.
template <int Headroom = 0>
HWY_INLINE Vector exp_below(Vector value, Vector top) {
  const Vector floor = hn::Set(Floats(), -(127 + Headroom) * kLn2);
  const Vector x = hn::Sub(value, top);
#if HWY_TARGET == HWY_AVX2 || HWY_TARGET == HWY_AVX3
  const Exponential<Headroom> power(hn::Max(floor, x));  // Given a NaN, x86 returns the second.
#else
  const Exponential<Headroom> power(hn::IfThenElse(hn::Lt(x, floor), floor, x));
#endif
  return hn::Mul(power.significand(), power.scale);
}

}  // namespace litevm::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
