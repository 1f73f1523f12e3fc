#include "ops/kernels/softmax.h"

#include "ops/kernels/parallel.h"

#include "ops/kernels/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/kernels/softmax.cpp"
#include <hwy/foreach_target.h>

#include "ops/kernels/elementwise_math-inl.h"
#include "ops/kernels/quick_exp-inl.h"

HWY_BEFORE_NAMESPACE();
namespace litevm::kernels::HWY_NAMESPACE {
namespace {

// Terms are 2^32 times too large until they are divided by their sum, so subnormal results survive.
constexpr int kHeadroom = 32;

HWY_INLINE Vector log_of_sum(Vector sum) {
  return math::log(hn::Mul(sum, hn::Set(Floats(), 1.0F / (int64_t{1} << kHeadroom))));
}

// Kahan's summation: a vocabulary's worth of small terms would otherwise be lost.
HWY_INLINE void add_carefully(Vector term, Vector& sum, Vector& excess) {
  const Vector corrected = hn::Sub(term, excess);
  const Vector next = hn::Add(sum, corrected);
  excess = hn::Sub(hn::Sub(next, sum), corrected);
  sum = next;
}

HWY_INLINE Vector load_up_to(const float* from, int64_t count) {
  return count >= kLanes ? hn::LoadU(Floats(), from) : load_first(from, count, kHidden);
}

HWY_INLINE void store_up_to(Vector value, float* to, int64_t count) {
  count >= kLanes ? hn::StoreU(value, Floats(), to) : store_first(value, to, count);
}

// The largest of `last` and the `count` floats, which fill whole vectors, in every lane.
HWY_INLINE Vector largest(const float* input, int64_t count, Vector last) {
  const Floats d;
  Vector other = last;
  int64_t at = 0;
  for (; at + 2 * kLanes <= count; at += 2 * kLanes) {
    last = hn::Max(last, hn::LoadU(d, input + at));
    other = hn::Max(other, hn::LoadU(d, input + at + kLanes));
  }
  if (at < count) last = hn::Max(last, hn::LoadU(d, input + at));
  return hn::MaxOfLanes(d, hn::Max(last, other));
}

// The last vector steps back over floats that the others cover, and stays in a register throughout.
HWY_INLINE void normalize_row(const float* input, int64_t length, bool as_logarithm,
                              float* output) {
  constexpr int64_t kPlainSum = 16 * kLanes;
  const Floats d;
  const int64_t whole = (length - 1) / kLanes * kLanes;
  const int64_t last_at = std::max<int64_t>(length - kLanes, 0);
  const Vector last = load_up_to(input + last_at, length);
  const Vector top = largest(input, whole, last);

  const Vector last_term = exp_below<kHeadroom>(last, top);
  Vector sum = hn::IfThenZeroElse(hn::FirstN(d, static_cast<size_t>(whole - last_at)), last_term);
  Vector excess = hn::Zero(d);
  for (int64_t at = 0; at < whole;) {
    Vector part = hn::Zero(d);
    for (const int64_t end = std::min(at + kPlainSum, whole); at < end; at += kLanes) {
      const Vector term = exp_below<kHeadroom>(hn::LoadU(d, input + at), top);
      if (!as_logarithm) hn::StoreU(term, d, output + at);
      part = hn::Add(part, term);
    }
    add_carefully(part, sum, excess);
  }
  sum = hn::SumOfLanes(d, sum);

  if (as_logarithm) {
    const Vector log_sum = log_of_sum(sum);
    for (int64_t at = 0; at < whole; at += kLanes)
      hn::StoreU(hn::Sub(hn::Sub(hn::LoadU(d, input + at), top), log_sum), d, output + at);
    return store_up_to(hn::Sub(hn::Sub(last, top), log_sum), output + last_at, length);
  }
  const Vector scale = hn::Div(hn::Set(d, 1.0F), sum);
  for (int64_t at = 0; at < whole; at += kLanes)
    hn::StoreU(hn::Mul(hn::LoadU(d, output + at), scale), d, output + at);
  store_up_to(hn::Mul(last_term, scale), output + last_at, length);
}

// Up to a vector of `columns` at once, each of `length` floats that lie `stride` apart.
HWY_INLINE void normalize_columns(const float* input, int64_t length, int64_t columns,
                                  int64_t stride, bool as_logarithm, float* output) {
  const Floats d;
  const int64_t end = length * stride;
  Vector top = hn::Set(d, kHidden);
  for (int64_t at = 0; at < end; at += stride) top = hn::Max(top, load_up_to(input + at, columns));

  Vector sum = hn::Zero(d);
  Vector excess = hn::Zero(d);
  for (int64_t at = 0; at < end; at += stride) {
    const Vector term = exp_below<kHeadroom>(load_up_to(input + at, columns), top);
    if (!as_logarithm) store_up_to(term, output + at, columns);
    add_carefully(term, sum, excess);
  }

  if (as_logarithm) {
    const Vector log_sum = log_of_sum(sum);
    for (int64_t at = 0; at < end; at += stride) {
      const Vector below_top = hn::Sub(load_up_to(input + at, columns), top);
      store_up_to(hn::Sub(below_top, log_sum), output + at, columns);
    }
    return;
  }
  const Vector scale = hn::Div(hn::Set(d, 1.0F), sum);
  for (int64_t at = 0; at < end; at += stride)
    store_up_to(hn::Mul(load_up_to(output + at, columns), scale), output + at, columns);
}

void softmax_rows(const float* input, Range rows, int64_t length, bool as_logarithm,
                  float* output) {
  for (int64_t row = rows.begin; row < rows.end; ++row)
    normalize_row(input + row * length, length, as_logarithm, output + row * length);
}

// `columns` of one [length][inner].
void softmax_columns(const float* input, int64_t length, int64_t inner, Range columns,
                     bool as_logarithm, float* output) {
  for (int64_t i = columns.begin; i < columns.end; i += kLanes)
    normalize_columns(input + i, length, columns.end - i, inner, as_logarithm, output + i);
}

}  // namespace
}  // namespace litevm::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace litevm::kernels {

void softmax(const Context& context, const float* input, int64_t outer, int64_t length,
             int64_t inner, bool as_logarithm, float* output) {
  if (inner == 1) {
    const auto kernel = LITEVM_DISPATCH(context.simd(), softmax_rows);
    return parallel_rows(context, outer, length,
                         [&](Range rows) { kernel(input, rows, length, as_logarithm, output); });
  }
  constexpr int64_t kStrip = 64;  // Columns: whole vectors and whole cache lines.
  const auto kernel = LITEVM_DISPATCH(context.simd(), softmax_columns);
  const int64_t strips = divide_up(inner, kStrip);
  parallel_rows(context, outer * strips, length * std::min(kStrip, inner), [&](Range part) {
    for (int64_t index = part.begin; index < part.end; ++index) {
      const int64_t slice = index / strips * length * inner;
      const int64_t first = index % strips * kStrip;
      kernel(input + slice, length, inner, {first, std::min(first + kStrip, inner)}, as_logarithm,
             output + slice);
    }
  });
}

void softmax_row(SimdTarget target, float* values, int64_t length) {
  LITEVM_DISPATCH(target, softmax_rows)(values, {0, 1}, length, false, values);
}

}  // namespace litevm::kernels
#endif
