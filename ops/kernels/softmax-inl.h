// The exponential that softmax and attention share. Compiled once for each target.

#if defined(LITEVM_OPS_KERNELS_SOFTMAX_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef LITEVM_OPS_KERNELS_SOFTMAX_INL_H
#undef LITEVM_OPS_KERNELS_SOFTMAX_INL_H
#else
#define LITEVM_OPS_KERNELS_SOFTMAX_INL_H
#endif

#include <limits>

#include "ops/kernels/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace litevm::kernels::HWY_NAMESPACE {

constexpr float kHidden = -std::numeric_limits<float>::infinity();

// exp(value - top) * 2^Headroom, where `top` is no less than `value`. It passes NaN through, and
// gives exactly 0 below the normal floats. With no overflow to handle, it is half a general exp.
template <int Headroom = 0>
HWY_INLINE Vector exp_below(Vector value, Vector top) {
  const Floats d;
  constexpr float kBias = 127 + Headroom;
  const Vector log2_e = hn::Set(d, 1.44269504F);
  const Vector floor = hn::Set(d, -kBias * 0.693147181F);
  const Vector difference = hn::Sub(value, top);
#if HWY_TARGET == HWY_AVX2 || HWY_TARGET == HWY_AVX3
  const Vector x = hn::Max(floor, difference);  // Given a NaN, x86 returns its second operand.
#else
  const Vector x = hn::IfThenElse(hn::Lt(difference, floor), floor, difference);
#endif
  // Adding 1.5 * 2^23 rounds to a whole number, and leaves the biased exponent in the low bits.
  const Vector rounder = hn::Set(d, 0x1.8p23F + kBias);
  const Vector shifted = hn::MulAdd(x, log2_e, rounder);
  const Vector fraction = hn::MulAdd(x, log2_e, hn::Sub(rounder, shifted));
  // The minimax polynomial for 2^fraction, whose relative error is under 1e-7.
  Vector power = hn::Set(d, 0.00132647274F);
  power = hn::MulAdd(power, fraction, hn::Set(d, 0.00967151297F));
  power = hn::MulAdd(power, fraction, hn::Set(d, 0.0555073375F));
  power = hn::MulAdd(power, fraction, hn::Set(d, 0.240222421F));
  power = hn::MulAdd(power, fraction, hn::Set(d, 0.693146978F));
  power = hn::MulAdd(power, fraction, hn::Set(d, 1.0F));
  const hn::RebindToUnsigned<Floats> bits;
  return hn::Mul(power, hn::BitCast(d, hn::ShiftLeft<23>(hn::BitCast(bits, shifted))));
}

}  // namespace litevm::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
