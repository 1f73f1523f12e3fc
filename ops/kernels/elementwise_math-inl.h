// Functions of float32 vectors, good to a few units in the last place over the whole range.
//
// Highway's own Exp does not overflow to infinity, and its Min and Max treat NaN differently on
// each target. This header is included once for each target.

#if defined(LITEVM_ELEMENTWISE_MATH_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef LITEVM_ELEMENTWISE_MATH_INL_H
#undef LITEVM_ELEMENTWISE_MATH_INL_H
#else
#define LITEVM_ELEMENTWISE_MATH_INL_H
#endif

#include <hwy/highway.h>

#include <cmath>
#include <limits>

HWY_BEFORE_NAMESPACE();
namespace litevm::kernels::HWY_NAMESPACE::math {

namespace hn = hwy::HWY_NAMESPACE;
using FloatTag = hn::ScalableTag<float>;
using IntTag = hn::RebindToSigned<FloatTag>;
using Floats = hn::Vec<FloatTag>;
using Ints = hn::Vec<IntTag>;

HWY_INLINE Floats splat(float value) {
  return hn::Set(FloatTag(), value);
}

// These two pass a NaN in `x` through.
HWY_INLINE Floats at_least(Floats x, Floats low) {
  return hn::IfThenElse(hn::Lt(x, low), low, x);
}
HWY_INLINE Floats at_most(Floats x, Floats high) {
  return hn::IfThenElse(hn::Gt(x, high), high, x);
}

// These two pass either NaN through.
HWY_INLINE Floats maximum(Floats a, Floats b) {
  return hn::IfThenElse(hn::Eq(b, b), at_least(a, b), b);
}
HWY_INLINE Floats minimum(Floats a, Floats b) {
  return hn::IfThenElse(hn::Eq(b, b), at_most(a, b), b);
}

// For exponents from -126 to 127.
HWY_INLINE Floats power_of_two(Ints exponent) {
  return hn::BitCast(FloatTag(), hn::ShiftLeft<23>(hn::Add(exponent, hn::Set(IntTag(), 127))));
}

// Returns the f for which e^x = (1 + f) * 2^exponent, with |f| below one half.
HWY_INLINE Floats split_exp(Floats x, Ints& exponent) {
  // Adding 1.5 * 2^23 rounds to a whole number, and leaves that in the low bits.
  const Floats rounder = splat(0x1.8p23F);
  const Floats shifted = hn::MulAdd(x, splat(1.44269504F), rounder);
  exponent = hn::Sub(hn::BitCast(IntTag(), shifted), hn::BitCast(IntTag(), rounder));
  const Floats whole = hn::Sub(shifted, rounder);

  // ln 2 in two parts, the first so short that its product is exact.
  const Floats coarse = hn::NegMulAdd(whole, splat(0x1.62e4p-1F), x);
  const Floats rest = hn::NegMulAdd(whole, splat(0x1.7f7d1cp-20F), coarse);

  Floats series = splat(1.0F / 5040);
  series = hn::MulAdd(series, rest, splat(1.0F / 720));
  series = hn::MulAdd(series, rest, splat(1.0F / 120));
  series = hn::MulAdd(series, rest, splat(1.0F / 24));
  series = hn::MulAdd(series, rest, splat(1.0F / 6));
  series = hn::MulAdd(series, rest, splat(1.0F / 2));
  return hn::MulAdd(series, hn::Mul(rest, rest), rest);
}

HWY_INLINE Floats exp(Floats x) {
  Ints exponent;
  const Floats fraction = split_exp(at_most(at_least(x, splat(-105)), splat(89)), exponent);
  // Scaling in two steps reaches both the subnormals and infinity.
  const Ints half = hn::ShiftRight<1>(exponent);
  const Floats scale = power_of_two(half);
  return hn::Mul(hn::MulAdd(fraction, scale, scale), power_of_two(hn::Sub(exponent, half)));
}

// e^x - 1, without cancellation near zero. Computing half of it keeps the exponent in range.
HWY_INLINE Floats expm1(Floats x) {
  Ints exponent;
  const Floats fraction = split_exp(at_most(at_least(x, splat(-20)), splat(89)), exponent);
  const Floats scale = power_of_two(hn::Sub(exponent, hn::Set(IntTag(), 1)));
  const Floats half = hn::MulAdd(fraction, scale, hn::Sub(scale, splat(0.5F)));
  return hn::CopySign(hn::Add(half, half), x);
}

HWY_INLINE Floats sigmoid(Floats x) {
  return hn::Div(splat(1), hn::Add(splat(1), exp(hn::Neg(x))));
}

// (e^2x - 1) / (e^2x + 1), without cancellation near zero. From 10 on that rounds to 1.
HWY_INLINE Floats tanh(Floats x) {
  const Floats magnitude = at_most(hn::Abs(x), splat(10));
  Ints exponent;
  const Floats fraction = split_exp(hn::Add(magnitude, magnitude), exponent);
  const Floats scale = power_of_two(exponent);
  const Floats excess = hn::MulAdd(fraction, scale, hn::Sub(scale, splat(1)));
  return hn::CopySign(hn::Div(excess, hn::Add(excess, splat(2))), x);
}

// The coefficients start with the highest power's.
template <class... Rest>
HWY_INLINE Floats polynomial(Floats x, float first, Rest... rest) {
  Floats sum = splat(first);
  ((sum = hn::MulAdd(sum, x, splat(rest))), ...);
  return sum;
}

// With x = (1 + f) * 2^e and 1 + f within a factor of sqrt(2) of 1, ln(1 + f) is 2 atanh(s) for
// s = f / (2 + f). Its series is arranged as a small correction to f, which is exact.
HWY_INLINE Floats log(Floats x) {
  const auto is_subnormal = hn::Lt(x, splat(0x1p-126F));
  const Floats normal = hn::IfThenElse(is_subnormal, hn::Mul(x, splat(0x1p23F)), x);
  const Ints bits = hn::BitCast(IntTag(), hn::Abs(normal));
  const Ints lowest = hn::BitCast(IntTag(), splat(0.707106781F));
  const Ints above = hn::Sub(bits, lowest);
  const Floats exponent = hn::Sub(hn::ConvertTo(FloatTag(), hn::ShiftRight<23>(above)),
                                  hn::IfThenElseZero(is_subnormal, splat(23)));
  const Ints significand = hn::Add(hn::And(above, hn::Set(IntTag(), 0x7FFFFF)), lowest);
  const Floats f = hn::Sub(hn::BitCast(FloatTag(), significand), splat(1));

  const Floats s = hn::Div(f, hn::Add(f, splat(2)));
  const Floats z = hn::Mul(s, s);
  const Floats half_square = hn::Mul(hn::Mul(f, f), splat(0.5F));
  const Floats series =
      hn::MulAdd(polynomial(z, 2.0F / 9, 2.0F / 7, 2.0F / 5, 2.0F / 3), z, half_square);
  const Floats small = hn::MulAdd(s, series, hn::Mul(exponent, splat(0x1.7f7d1cp-20F)));
  const Floats result =
      hn::MulAdd(exponent, splat(0x1.62e4p-1F), hn::Add(f, hn::Sub(small, half_square)));

  constexpr float kInfinity = std::numeric_limits<float>::infinity();
  const Floats not_positive = hn::IfThenElse(hn::Eq(x, splat(0)), splat(-kInfinity),
                                             splat(std::numeric_limits<float>::quiet_NaN()));
  return hn::IfThenElse(hn::Gt(x, splat(0)), hn::IfThenElse(hn::Eq(x, splat(kInfinity)), x, result),
                        not_positive);
}

// The last term restores what rounding 1 + x lost. It is negligible where it could be NaN.
HWY_INLINE Floats log1p(Floats x) {
  const Floats sum = hn::Add(x, splat(1));
  const Floats lost = hn::Div(hn::Sub(x, hn::Sub(sum, splat(1))), sum);
  return hn::CopySign(hn::Add(log(sum), hn::IfThenElseZero(hn::Eq(lost, lost), lost)), x);
}

// Beyond this, shifted_sine's products are no longer exact.
constexpr float kLargestReducedAngle = 8192;

// sin(x + Quarters * pi / 2), for x from 0 to kLargestReducedAngle.
template <int Quarters>
HWY_INLINE Floats shifted_sine(Floats x) {
  const Floats rounder = splat(0x1.8p23F);
  const Floats shifted = hn::MulAdd(x, splat(0.636619772F), rounder);
  const Floats whole = hn::Sub(shifted, rounder);
  const Ints quadrant = hn::Add(hn::BitCast(IntTag(), shifted), hn::Set(IntTag(), Quarters));

  // pi / 2 in parts, all but the last of 11 bits at most.
  Floats rest = hn::NegMulAdd(whole, splat(0x1.92p0F), x);
  rest = hn::NegMulAdd(whole, splat(0x1.fb4p-12F), rest);
  rest = hn::NegMulAdd(whole, splat(0x1.444p-24F), rest);
  rest = hn::NegMulAdd(whole, splat(0x1.68cp-39F), rest);
  rest = hn::NegMulAdd(whole, splat(0x1.1a6264p-54F), rest);

  const Floats z = hn::Mul(rest, rest);
  const Floats sine = hn::MulAdd(polynomial(z, 1.0F / 362880, -1.0F / 5040, 1.0F / 120, -1.0F / 6),
                                 hn::Mul(z, rest), rest);
  const Floats cosine =
      polynomial(z, -1.0F / 3628800, 1.0F / 40320, -1.0F / 720, 1.0F / 24, -0.5F, 1.0F);
  const auto is_odd = hn::RebindMask(FloatTag(), hn::TestBit(quadrant, hn::Set(IntTag(), 1)));
  const Ints sign = hn::ShiftLeft<30>(hn::And(quadrant, hn::Set(IntTag(), 2)));
  return hn::Xor(hn::IfThenElse(is_odd, cosine, sine), hn::BitCast(FloatTag(), sign));
}

// Leaves the rare angles that need many more digits of pi to the C library.
HWY_NOINLINE inline void redo_large_angles(const float* angles, float* results,
                                           float (*exact)(float)) {
  for (size_t i = 0; i < hn::Lanes(FloatTag()); ++i) {
    if (std::fabs(angles[i]) > kLargestReducedAngle) results[i] = exact(angles[i]);
  }
}

HWY_INLINE Floats with_large_angles(Floats x, Floats result, float (*exact)(float)) {
  if (HWY_LIKELY(hn::AllFalse(FloatTag(), hn::Gt(hn::Abs(x), splat(kLargestReducedAngle))))) {
    return result;
  }
  HWY_ALIGN float angles[hn::MaxLanes(FloatTag())];
  HWY_ALIGN float results[hn::MaxLanes(FloatTag())];
  hn::Store(x, FloatTag(), angles);
  hn::Store(result, FloatTag(), results);
  redo_large_angles(angles, results, exact);
  return hn::Load(FloatTag(), results);
}

HWY_INLINE Floats sin(Floats x) {
  return with_large_angles(x, hn::Xor(shifted_sine<0>(hn::Abs(x)), hn::And(x, splat(-0.0F))), sinf);
}

HWY_INLINE Floats cos(Floats x) {
  return with_large_angles(x, shifted_sine<1>(hn::Abs(x)), cosf);
}

// Least-squares fits at Chebyshev nodes: of erf(x) / x - 1 in x^2 below 1, and of ln(1 - erf(x)) in
// x - 1 from there to 4, where the result rounds to 1.
HWY_INLINE Floats erf(Floats x) {
  const Floats magnitude = at_most(hn::Abs(x), splat(4));
  const Floats near =
      polynomial(hn::Mul(magnitude, magnitude), 7.88249672e-05F, -0.000801885501F, 0.00518931216F,
                 -0.0268543288F, 0.112835974F, -0.37612626F, 0.128379166F);
  const Floats far =
      polynomial(hn::Sub(magnitude, splat(1)), -2.01600997e-05F, 0.000281192159F, -0.00199492066F,
                 0.0100300573F, -0.0415558517F, -0.843108654F, -2.63896751F, -1.84960556F);
  Ints exponent;
  const Floats fraction = split_exp(far, exponent);
  const Floats scale = power_of_two(exponent);
  const Floats complement = hn::MulAdd(fraction, scale, scale);
  return hn::CopySign(hn::IfThenElse(hn::Ge(magnitude, splat(1)), hn::Sub(splat(1), complement),
                                     hn::MulAdd(near, magnitude, magnitude)),
                      x);
}

HWY_INLINE Floats gelu(Floats x) {
  return hn::Mul(hn::Mul(x, splat(0.5F)), hn::Add(splat(1), erf(hn::Mul(x, splat(0.707106781F)))));
}

// (1 + tanh(y)) / 2 is sigmoid(2y), and 2y here is sqrt(8 / pi) * (x + 0.044715 x^3).
HWY_INLINE Floats gelu_tanh(Floats x) {
  const Floats slope = polynomial(hn::Mul(x, x), -0.0713548163F, -1.59576912F);
  return hn::Div(x, hn::Add(splat(1), exp(hn::Mul(x, slope))));
}

}  // namespace litevm::kernels::HWY_NAMESPACE::math
HWY_AFTER_NAMESPACE();

#endif
