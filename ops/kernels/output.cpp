#include "ops/kernels/output.h"

#include "ops/kernels/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/kernels/output.cpp"
#include <hwy/foreach_target.h>

#include "ops/kernels/elementwise_math-inl.h"
#include "ops/kernels/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace litevm::kernels::HWY_NAMESPACE {
namespace {

using math::splat;

// 1 + e^-x, in half the steps of math::exp: the 1 hides any subnormal, and overflow may come early.
HWY_INLINE Vector logistic_divisor(Vector x) {
  const Vector bounded = clamp_lanes(x, splat(-88.7F), splat(87));
  // Adding this rounds to a whole number, and leaves its biased exponent in the low bits.
  const Vector rounder = splat(0x1.8p23F + 127);
  const Vector shifted = hn::NegMulAdd(bounded, splat(1.44269504F), rounder);
  const Vector scale =
      hn::BitCast(Floats(), hn::ShiftLeft<23>(hn::BitCast(math::IntTag(), shifted)));
  const Vector rest = hn::MulAdd(hn::Sub(shifted, rounder), splat(0.693147181F), bounded);
  // A fit of e^-rest that is good to one unit in the last place.
  const Vector series = math::polynomial(rest, -0.00829032715F, 0.0418979414F, -0.166676357F,
                                         0.499991506F, -0.999999702F, 1.0F);
  return hn::MulAdd(series, scale, splat(1));
}

HWY_INLINE Vector hardsigmoid(Vector x) {
  return clamp_lanes(hn::MulAdd(x, splat(1.0F / 6), splat(0.5F)), splat(0), splat(1));
}

template <Curve::Kind Kind>
HWY_INLINE Vector curved(Vector x, float slope) {
  if constexpr (Kind == Curve::Kind::Sigmoid) return hn::Div(splat(1), logistic_divisor(x));
  if constexpr (Kind == Curve::Kind::Silu) return hn::Div(x, logistic_divisor(x));
  if constexpr (Kind == Curve::Kind::Hardsigmoid) return hardsigmoid(x);
  if constexpr (Kind == Curve::Kind::Hardswish) return hn::Mul(x, hardsigmoid(x));
  if constexpr (Kind == Curve::Kind::Gelu) return math::gelu(x);
  if constexpr (Kind == Curve::Kind::GeluTanh) return math::gelu_tanh(x);
  if constexpr (Kind == Curve::Kind::Tanh) return math::tanh(x);
  return hn::IfThenElse(hn::Gt(x, splat(0)), x, hn::Mul(x, splat(slope)));
}

template <Curve::Kind Kind>
void curve_rows(const Output& shared, int64_t rows, int64_t columns, int64_t stride) {
  const Floats d;
  const Output output = shared;  // A copy, which the stores cannot alias.
  const int64_t whole = columns - columns % kLanes;
  const bool is_last_step = output.residual == nullptr && !is_bounded(output.clamp);
  for (int64_t row = 0; row < rows; ++row) {
    const Output line = output + row * stride;
    for (int64_t i = 0; i < whole; i += kLanes)
      hn::StoreU(curved<Kind>(hn::LoadU(d, line.data + i), output.curve.slope), d, line.data + i);
    if (whole < columns) {
      float* rest = line.data + whole;
      const int64_t count = columns - whole;
      store_first(curved<Kind>(load_first(rest, count), output.curve.slope), rest, count);
    }
    if (!is_last_step) store_results(line.data, columns, line);
  }
}

void curve_block(const Output& output, int64_t rows, int64_t columns, int64_t stride) {
  using Kind = Curve::Kind;
  switch (output.curve.kind) {
    case Kind::Sigmoid: return curve_rows<Kind::Sigmoid>(output, rows, columns, stride);
    case Kind::Silu: return curve_rows<Kind::Silu>(output, rows, columns, stride);
    case Kind::Hardsigmoid: return curve_rows<Kind::Hardsigmoid>(output, rows, columns, stride);
    case Kind::Hardswish: return curve_rows<Kind::Hardswish>(output, rows, columns, stride);
    case Kind::Gelu: return curve_rows<Kind::Gelu>(output, rows, columns, stride);
    case Kind::GeluTanh: return curve_rows<Kind::GeluTanh>(output, rows, columns, stride);
    case Kind::Tanh: return curve_rows<Kind::Tanh>(output, rows, columns, stride);
    case Kind::LeakyRelu: return curve_rows<Kind::LeakyRelu>(output, rows, columns, stride);
    case Kind::None: return;
  }
}

}  // namespace
}  // namespace litevm::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace litevm::kernels {

void apply_curve(SimdTarget target, const Output& output, int64_t rows, int64_t columns,
                 int64_t stride) {
  if (!output.curve) return;
  const auto kernel = LITEVM_DISPATCH(target, curve_block);
  columns == stride ? kernel(output, 1, rows * columns, 0) : kernel(output, rows, columns, stride);
}

}  // namespace litevm::kernels
#endif
