#include "ops/kernels/output.h"

#include <array>
#include <numbers>

#include "ops/kernels/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/kernels/output.cpp"
#include <hwy/foreach_target.h>

#include "ops/kernels/elementwise_math-inl.h"
#include "ops/kernels/quick_exp-inl.h"

HWY_BEFORE_NAMESPACE();
namespace litevm::kernels::HWY_NAMESPACE {
namespace {

using math::splat;

// A curve is a long chain of dependent steps. Taking each step for several vectors before the next
// keeps the CPU busy, where it would not look far enough ahead to overlap them by itself.
constexpr int kTogether = kLanes > 1 ? 4 : 1;
using Vectors = Vector[kTogether];
using Places = std::array<float*, kTogether>;

#undef LITEVM_EACH
#define LITEVM_EACH LITEVM_UNROLLED for (int i = 0; i < kTogether; ++i)

// The coefficients start with the highest power's.
template <size_t N>
HWY_INLINE void polynomials(const Vectors& x, const float (&coefficients)[N], Vectors& sums) {
  LITEVM_EACH sums[i] = splat(coefficients[0]);
  LITEVM_UNROLLED for (size_t k = 1; k < N; ++k) {
    LITEVM_EACH sums[i] = hn::MulAdd(sums[i], x[i], splat(coefficients[k]));
  }
}

// x := 1 + Sign * e^-x, as Exponential would give it. The 1 hides any subnormal, and overflow may
// come a little early.
template <int Sign>
HWY_INLINE void one_plus_decay(Vectors& x) {
  // Adding this rounds to a whole number, and leaves its biased exponent in the low bits.
  const Vector rounder = splat(0x1.8p23F + 127);
  const Vector log2_e = splat(std::numbers::log2e_v<float>);
  Vectors shifted;
  Vectors series;
  LITEVM_EACH x[i] = clamp_lanes(x[i], splat(-88.7F), splat(88));
  LITEVM_EACH shifted[i] = hn::NegMulAdd(x[i], log2_e, rounder);
  LITEVM_EACH x[i] = hn::NegMulAdd(x[i], log2_e, hn::Sub(rounder, shifted[i]));
  polynomials(x, kPowerOfTwo, series);
  LITEVM_EACH {
    const Vector scale =
        hn::BitCast(Floats(), hn::ShiftLeft<23>(hn::BitCast(math::IntTag(), shifted[i])));
    x[i] = Sign > 0 ? hn::MulAdd(series[i], scale, splat(1))
                    : hn::NegMulAdd(series[i], scale, splat(1));
  }
}

HWY_INLINE Vector hardsigmoid(Vector x) {
  return clamp_lanes(hn::MulAdd(x, splat(1.0F / 6), splat(0.5F)), splat(0), splat(1));
}

// x / 2 + |x| / 2 * erf(|x| / sqrt(2)). The logarithm of 1 - erf is a fit that never stops falling.
HWY_INLINE void gelu(const Places& places, Vectors& x) {
  static constexpr float kTail[] = {1.61843002e-06F, -2.33848568e-05F, 0.000111798334F,
                                    0.000132883768F, -0.00493997289F,  0.0364135318F,
                                    0.318291992F,    0.797885895F};
  Vectors sums;
  LITEVM_EACH x[i] = hn::Abs(x[i]);
  polynomials(x, kTail, sums);
  LITEVM_EACH x[i] = hn::Mul(x[i], sums[i]);
  one_plus_decay<-1>(x);
  LITEVM_EACH {
    const Vector half = hn::Mul(hn::LoadU(Floats(), places[i]), splat(0.5F));
    x[i] = hn::MulAdd(hn::Abs(half), x[i], half);
  }
}

// Transforms the vectors in place. A place may be named more than once.
template <Curve::Kind Kind>
HWY_INLINE void curve_vectors(const Places& places, float slope) {
  using enum Curve::Kind;
  Vectors x;
  LITEVM_EACH x[i] = hn::LoadU(Floats(), places[i]);
  if constexpr (Kind == GeluTanh) {
    // (1 + tanh(y)) / 2 is sigmoid(2y), and 2y here is sqrt(8 / pi) * (x + 0.044715 x^3).
    LITEVM_EACH x[i] =
        hn::Mul(x[i], math::polynomial(hn::Mul(x[i], x[i]), 0.0713548163F, 1.59576912F));
  }
  if constexpr (Kind == Sigmoid || Kind == Silu || Kind == GeluTanh) {
    one_plus_decay<1>(x);
    LITEVM_EACH x[i] = hn::Div(Kind == Sigmoid ? splat(1) : hn::LoadU(Floats(), places[i]), x[i]);
  } else if constexpr (Kind == Gelu) {
    gelu(places, x);
  } else if constexpr (Kind == Hardsigmoid) {
    LITEVM_EACH x[i] = hardsigmoid(x[i]);
  } else if constexpr (Kind == Hardswish) {
    LITEVM_EACH x[i] = hn::Mul(x[i], hardsigmoid(x[i]));
  } else if constexpr (Kind == Tanh) {
    LITEVM_EACH x[i] = math::tanh(x[i]);
  } else {
    LITEVM_EACH x[i] = hn::IfThenElse(hn::Gt(x[i], splat(0)), x[i], hn::Mul(x[i], splat(slope)));
  }
  LITEVM_EACH hn::StoreU(x[i], Floats(), places[i]);
}

// The whole vectors of some rows, taken across the ends of those rows.
template <Curve::Kind Kind>
void curve_rows(float* row, int64_t rows, int64_t vectors, int64_t stride, float slope) {
  const int64_t length = vectors * kLanes;
  int64_t at = 0;
  for (int64_t left = rows * vectors; left > 0; left -= kTogether) {
    Places places{};
    LITEVM_EACH {
      if (i > 0 && i >= left) {
        places[i] = places[0];
        continue;
      }
      if (at == length) {
        at = 0;
        row += stride;
      }
      places[i] = row + at;
      at += kLanes;
    }
    curve_vectors<Kind>(places, slope);
  }
}

using RowsKernel = void (*)(float*, int64_t, int64_t, int64_t, float);

RowsKernel rows_kernel(Curve::Kind kind) {
  using enum Curve::Kind;
  switch (kind) {
    case Sigmoid: return curve_rows<Sigmoid>;
    case Silu: return curve_rows<Silu>;
    case Hardsigmoid: return curve_rows<Hardsigmoid>;
    case Hardswish: return curve_rows<Hardswish>;
    case Gelu: return curve_rows<Gelu>;
    case GeluTanh: return curve_rows<GeluTanh>;
    case Tanh: return curve_rows<Tanh>;
    default: return curve_rows<LeakyRelu>;
  }
}

void curve_block(const Output& output, int64_t rows, int64_t columns, int64_t stride) {
  const auto kernel = rows_kernel(output.curve.kind);
  const int64_t whole = columns - columns % kLanes;
  kernel(output.data, rows, whole / kLanes, stride, output.curve.slope);
  // What is left of each row goes through a buffer.
  constexpr int64_t kRowsAtOnce = 16;
  for (int64_t first = 0; whole < columns && first < rows; first += kRowsAtOnce) {
    float staged[kRowsAtOnce * kLanes];
    float* const rest = output.data + first * stride + whole;
    const int64_t count = std::min(kRowsAtOnce, rows - first);
    for (int64_t i = 0; i < count; ++i)
      hn::StoreU(load_first(rest + i * stride, columns - whole), Floats(), staged + i * kLanes);
    kernel(staged, 1, count, 0, output.curve.slope);
    for (int64_t i = 0; i < count; ++i)
      store_first(hn::LoadU(Floats(), staged + i * kLanes), rest + i * stride, columns - whole);
  }
  if (output.residual == nullptr && !is_bounded(output.clamp)) return;
  for (int64_t row = 0; row < rows; ++row)
    store_results(output.data + row * stride, columns, output + row * stride);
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
