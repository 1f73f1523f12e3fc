#include "ops/kernels/softmax.h"

#include "ops/kernels/parallel.h"

#include "ops/kernels/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/kernels/softmax.cpp"
#include <hwy/foreach_target.h>

#include <hwy/contrib/math/math-inl.h>

#include "ops/kernels/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace litevm::kernels::HWY_NAMESPACE {
namespace {

constexpr float kLowest = -std::numeric_limits<float>::infinity();

// exp(value - top), where `top` is no less than `value`. Highway's Exp would turn NaN into 0.
HWY_INLINE Vector exp_below(Vector value, Vector top) {
  const Floats d;
  const Vector underflow = hn::Set(d, -105.0F);
  const Vector difference = hn::Sub(value, top);
  const Vector bounded = hn::IfThenElse(hn::Gt(difference, underflow), difference, underflow);
  return hn::IfThenElse(hn::IsNaN(difference), difference, hn::Exp(d, bounded));
}

HWY_INLINE Vector load_up_to(const float* from, int64_t count) {
  return count >= kLanes ? hn::LoadU(Floats(), from) : load_first(from, count, kLowest);
}

HWY_INLINE void store_up_to(Vector value, float* to, int64_t count) {
  count >= kLanes ? hn::StoreU(value, Floats(), to) : store_first(value, to, count);
}

// With IsRow, normalises `length` adjacent floats. Otherwise, up to a vector of `columns` at once,
// each of `length` floats that lie `stride` apart.
template <bool IsRow>
HWY_INLINE void normalize(const float* input, int64_t length, int64_t columns, int64_t stride,
                          bool as_logarithm, float* output) {
  const Floats d;
  const int64_t end = IsRow ? length : length * stride;
  const int64_t step = IsRow ? kLanes : stride;
  const auto count = [&](int64_t at) { return IsRow ? length - at : columns; };

  Vector top = hn::Set(d, kLowest);
  for (int64_t at = 0; at < end; at += step) top = hn::Max(top, load_up_to(input + at, count(at)));
  if (IsRow) top = hn::MaxOfLanes(d, top);

  // Kahan's summation: a vocabulary's worth of small terms would otherwise be lost.
  Vector sum = hn::Zero(d);
  Vector excess = hn::Zero(d);
  for (int64_t at = 0; at < end; at += step) {
    const Vector value = exp_below(load_up_to(input + at, count(at)), top);
    store_up_to(value, output + at, count(at));
    const Vector term = hn::Sub(value, excess);
    const Vector next = hn::Add(sum, term);
    excess = hn::Sub(hn::Sub(next, sum), term);
    sum = next;
  }
  if (IsRow) sum = hn::SumOfLanes(d, sum);

  if (as_logarithm) {
    const Vector log_sum = hn::IfThenElse(hn::IsNaN(sum), sum, hn::Log(d, sum));
    for (int64_t at = 0; at < end; at += step) {
      const Vector below_top = hn::Sub(load_up_to(input + at, count(at)), top);
      store_up_to(hn::Sub(below_top, log_sum), output + at, count(at));
    }
    return;
  }
  const Vector scale = hn::Div(hn::Set(d, 1.0F), sum);
  for (int64_t at = 0; at < end; at += step)
    store_up_to(hn::Mul(load_up_to(output + at, count(at)), scale), output + at, count(at));
}

void softmax_slices(const float* input, Range slices, int64_t length, int64_t inner,
                    bool as_logarithm, float* output) {
  for (int64_t slice = slices.begin; slice < slices.end; ++slice) {
    const int64_t first = slice * length * inner;
    if (inner == 1) {
      normalize<true>(input + first, length, 1, 1, as_logarithm, output + first);
      continue;
    }
    for (int64_t i = 0; i < inner; i += kLanes)
      normalize<false>(input + first + i, length, inner - i, inner, as_logarithm,
                       output + first + i);
  }
}

}  // namespace
}  // namespace litevm::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace litevm::kernels {

void softmax(const Context& context, const float* input, int64_t outer, int64_t length,
             int64_t inner, bool as_logarithm, float* output) {
  const auto kernel = LITEVM_DISPATCH(context.simd(), softmax_slices);
  parallel_rows(context, outer, length * inner,
                [&](Range slices) { kernel(input, slices, length, inner, as_logarithm, output); });
}

}  // namespace litevm::kernels
#endif
