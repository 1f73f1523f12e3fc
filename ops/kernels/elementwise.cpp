#include "ops/kernels/elementwise.h"

#include <cstring>
#include <functional>

#include "ops/kernels/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/kernels/elementwise.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "ops/kernels/elementwise_math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace litevm::kernels::HWY_NAMESPACE::math {
namespace {

HWY_INLINE Floats abs(Floats x) {
  return hn::Abs(x);
}
HWY_INLINE Floats neg(Floats x) {
  return hn::Neg(x);
}
HWY_INLINE Floats relu(Floats x) {
  return at_least(x, splat(0));
}
HWY_INLINE Floats square(Floats x) {
  return hn::Mul(x, x);
}
HWY_INLINE Floats cube(Floats x) {
  return hn::Mul(square(x), x);
}
HWY_INLINE Floats sqrt(Floats x) {
  return hn::Sqrt(x);
}
HWY_INLINE Floats reciprocal(Floats x) {
  return hn::Div(splat(1), x);
}
HWY_INLINE Floats rsqrt(Floats x) {
  return reciprocal(sqrt(x));
}
// Highway's portable rounding loses the sign of a zero.
HWY_INLINE Floats floor(Floats x) {
  return hn::CopySign(hn::Floor(x), x);
}
HWY_INLINE Floats ceil(Floats x) {
  return hn::CopySign(hn::Ceil(x), x);
}
HWY_INLINE Floats round(Floats x) {
  return hn::CopySign(hn::Round(x), x);
}
HWY_INLINE Floats trunc(Floats x) {
  return hn::CopySign(hn::Trunc(x), x);
}
HWY_INLINE Floats add(Floats a, Floats b) {
  return hn::Add(a, b);
}
HWY_INLINE Floats sub(Floats a, Floats b) {
  return hn::Sub(a, b);
}
HWY_INLINE Floats mul(Floats a, Floats b) {
  return hn::Mul(a, b);
}
HWY_INLINE Floats div(Floats a, Floats b) {
  return hn::Div(a, b);
}
HWY_INLINE Floats add_scaled(Floats a, Floats b, Floats scale) {
  return hn::MulAdd(b, scale, a);
}
HWY_INLINE Floats where(Floats mask, Floats chosen, Floats other) {
  return hn::IfThenElse(hn::Eq(mask, splat(0)), other, chosen);
}
HWY_INLINE Floats masked_fill(Floats x, Floats mask, Floats value) {
  return where(mask, value, x);
}
HWY_INLINE Floats clamp(Floats x, Floats low, Floats high) {
  return minimum(maximum(x, low), high);
}
HWY_INLINE Floats silu(Floats x) {
  return div(x, add(splat(1), exp(neg(x))));
}
// tanh(ln(1 + e)) is n / (n + 2) for n = e (e + 2). From x = 20 on that rounds to 1.
HWY_INLINE Floats mish(Floats x) {
  const Floats e = exp(at_most(x, splat(20)));
  const Floats n = mul(e, add(e, splat(2)));
  return mul(x, div(n, add(n, splat(2))));
}
HWY_INLINE Floats ramp(Floats x) {
  return at_most(relu(add(x, splat(3))), splat(6));
}
HWY_INLINE Floats hardsigmoid(Floats x) {
  return div(ramp(x), splat(6));
}
HWY_INLINE Floats hardswish(Floats x) {
  return div(mul(x, ramp(x)), splat(6));
}
HWY_INLINE Floats leaky_relu(Floats x, Floats slope) {
  return hn::IfThenElse(hn::Gt(x, splat(0)), x, mul(x, slope));
}
HWY_INLINE Floats elu(Floats x, Floats alpha, Floats scale, Floats input_scale) {
  return hn::IfThenElse(hn::Lt(x, splat(0)), mul(expm1(mul(x, input_scale)), mul(alpha, scale)),
                        mul(x, scale));
}
HWY_INLINE Floats softplus(Floats x, Floats beta, Floats threshold) {
  const Floats scaled = mul(x, beta);
  return hn::IfThenElse(hn::Gt(scaled, threshold), x, div(log1p(exp(scaled)), beta));
}
HWY_INLINE Floats log_sigmoid(Floats x) {
  return sub(at_most(x, splat(0)), log1p(exp(neg(abs(x)))));
}
HWY_INLINE Floats glu(Floats x, Floats gate) {
  return mul(x, sigmoid(gate));
}

// Reads only `count` floats. The other lanes hold 1, which no function is slow on.
HWY_INLINE Floats load_first(const float* from, size_t count) {
  HWY_ALIGN float lanes[hn::MaxLanes(FloatTag())];
  hn::Store(splat(1), FloatTag(), lanes);
  std::memcpy(lanes, from, count * sizeof(float));
  return hn::Load(FloatTag(), lanes);
}

// Applies `Function` to the inputs numbered I.
template <auto Function, size_t... I>
void map(const ElementBlock& block) {
  const FloatTag tag;
  const size_t width = hn::Lanes(tag);
  const size_t count = block.count;
  const float* const in[] = {static_cast<const float*>(block.in[I])...};
  auto* const out = static_cast<float*>(block.out);

  size_t done = 0;
  for (; done + width <= count; done += width) {
    hn::StoreU(Function(hn::LoadU(tag, in[I] + done)...), tag, out + done);
  }
  if (done == count) return;
  HWY_ALIGN float lanes[hn::MaxLanes(FloatTag())];
  hn::Store(Function(load_first(in[I] + done, count - done)...), tag, lanes);
  std::memcpy(out + done, lanes, (count - done) * sizeof(float));
}

// The compiler vectorises this for each target.
template <class Relation>
void compare(const ElementBlock& block) {
  const auto* const a = static_cast<const float*>(block.in[0]);
  const auto* const b = static_cast<const float*>(block.in[1]);
  auto* const out = static_cast<uint8_t*>(block.out);
  for (size_t i = 0, count = block.count; i < count; ++i) out[i] = Relation()(a[i], b[i]) ? 1 : 0;
}

}  // namespace
}  // namespace litevm::kernels::HWY_NAMESPACE::math
HWY_AFTER_NAMESPACE();

// Each loop's function, and the inputs that it reads.
#define LITEVM_ELEMENT_LOOPS(LOOP) \
  LOOP(abs, 0)                     \
  LOOP(neg, 0)                     \
  LOOP(relu, 0)                    \
  LOOP(exp, 0)                     \
  LOOP(expm1, 0)                   \
  LOOP(log, 0)                     \
  LOOP(log1p, 0)                   \
  LOOP(sin, 0)                     \
  LOOP(cos, 0)                     \
  LOOP(log_sigmoid, 0)             \
  LOOP(softplus, 0, 1, 2)          \
  LOOP(glu, 0, 1)                  \
  LOOP(sigmoid, 0)                 \
  LOOP(tanh, 0)                    \
  LOOP(erf, 0)                     \
  LOOP(gelu, 0)                    \
  LOOP(gelu_tanh, 0)               \
  LOOP(silu, 0)                    \
  LOOP(mish, 0)                    \
  LOOP(hardsigmoid, 0)             \
  LOOP(hardswish, 0)               \
  LOOP(leaky_relu, 0, 1)           \
  LOOP(elu, 0, 1, 2, 3)            \
  LOOP(square, 0)                  \
  LOOP(cube, 0)                    \
  LOOP(sqrt, 0)                    \
  LOOP(rsqrt, 0)                   \
  LOOP(reciprocal, 0)              \
  LOOP(floor, 0)                   \
  LOOP(ceil, 0)                    \
  LOOP(round, 0)                   \
  LOOP(trunc, 0)                   \
  LOOP(add, 0, 1)                  \
  LOOP(sub, 0, 1)                  \
  LOOP(mul, 0, 1)                  \
  LOOP(div, 0, 1)                  \
  LOOP(maximum, 0, 1)              \
  LOOP(minimum, 0, 1)              \
  LOOP(add_scaled, 0, 1, 2)        \
  LOOP(where, 0, 1, 2)             \
  LOOP(masked_fill, 0, 1, 2)       \
  LOOP(clamp, 0, 1, 2)

#define LITEVM_COMPARISON_LOOPS(LOOP) \
  LOOP(eq, std::equal_to<>)           \
  LOOP(ne, std::not_equal_to<>)       \
  LOOP(lt, std::less<>)               \
  LOOP(le, std::less_equal<>)         \
  LOOP(gt, std::greater<>)            \
  LOOP(ge, std::greater_equal<>)

namespace litevm::kernels::HWY_NAMESPACE {
#define LITEVM_INSTANTIATE(name, ...) \
  constexpr auto& map_##name = math::map<math::name, __VA_ARGS__>;
LITEVM_ELEMENT_LOOPS(LITEVM_INSTANTIATE)
#define LITEVM_INSTANTIATE_COMPARISON(name, relation) \
  constexpr auto& map_##name = math::compare<relation>;
LITEVM_COMPARISON_LOOPS(LITEVM_INSTANTIATE_COMPARISON)
}  // namespace litevm::kernels::HWY_NAMESPACE

#if HWY_ONCE
namespace litevm::kernels {
#define LITEVM_DEFINE(name, ...)                \
  ElementLoop name##_loop(SimdTarget target) {  \
    return LITEVM_DISPATCH(target, map_##name); \
  }
LITEVM_ELEMENT_LOOPS(LITEVM_DEFINE)
LITEVM_COMPARISON_LOOPS(LITEVM_DEFINE)
}  // namespace litevm::kernels
#endif
