// Vector helpers that the neural-network kernels share. Compiled once for each target.

#if defined(LITEVM_OPS_KERNELS_VECTOR_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef LITEVM_OPS_KERNELS_VECTOR_INL_H
#undef LITEVM_OPS_KERNELS_VECTOR_INL_H
#else
#define LITEVM_OPS_KERNELS_VECTOR_INL_H
#endif

#include <hwy/highway.h>

#include <algorithm>
#include <cstring>

#include "ops/kernels/output.h"

// An array of vectors stays in registers only if every loop over it is unrolled.
#undef LITEVM_UNROLLED
#define LITEVM_UNROLLED _Pragma("GCC unroll 32")

HWY_BEFORE_NAMESPACE();
namespace litevm::kernels::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

using Floats = hn::ScalableTag<float>;
using OneFloat = hn::CappedTag<float, 1>;
using Vector = hn::Vec<Floats>;

template <class D>
constexpr int64_t kLanesOf = static_cast<int64_t>(hn::MaxLanes(D()));
constexpr int64_t kLanes = kLanesOf<Floats>;

// Where the vector that covers item `at` of `count` starts. The last one steps back over items that
// are already done, so a loop needs no tail, provided that there are enough items for one vector.
template <class D = Floats>
HWY_INLINE int64_t vector_start(int64_t at, int64_t count) {
  return std::min(at, count - kLanesOf<D>);
}

// Passes NaN through.
template <class V>
HWY_INLINE V clamp_lanes(V value, V low, V high) {
#if HWY_TARGET == HWY_AVX2 || HWY_TARGET == HWY_AVX3
  return hn::Min(high, hn::Max(low, value));  // Given a NaN, x86 returns its second operand.
#else
  const V raised = hn::IfThenElse(hn::Lt(value, low), low, value);
  return hn::IfThenElse(hn::Gt(raised, high), high, raised);
#endif
}

HWY_INLINE bool is_bounded(const Clamp& clamp) {
  return clamp.low != Clamp().low || clamp.high != Clamp().high;
}

// Whether a load or a store of some lanes is quick, and leaves the others' memory untouched.
constexpr bool kHasMasks = HWY_TARGET == HWY_AVX3;

// The first `count` lanes come from memory, and the rest are `fill`.
HWY_INLINE Vector load_first(const float* from, int64_t count, float fill = 0) {
  const Floats d;
  if constexpr (kHasMasks) {
    const auto mask = hn::FirstN(d, count);
    return hn::IfThenElse(mask, hn::MaskedLoad(mask, d, from), hn::Set(d, fill));
  }
  float lanes[kLanes];
  hn::StoreU(hn::Set(d, fill), d, lanes);
  std::memcpy(lanes, from, count * sizeof(float));
  return hn::LoadU(d, lanes);
}

HWY_INLINE void store_first(Vector value, float* to, int64_t count) {
  const Floats d;
  if constexpr (kHasMasks) return hn::BlendedStore(value, hn::FirstN(d, count), d, to);
  float lanes[kLanes];
  hn::StoreU(value, d, lanes);
  std::memcpy(to, lanes, count * sizeof(float));
}

// Stores a whole vector of results at `offset`. These two leave out the curve.
template <class D>
HWY_INLINE void store_result(D d, hn::Vec<D> value, const Output& output, int64_t offset) {
  if (output.residual != nullptr) value = hn::Add(value, hn::LoadU(d, output.residual + offset));
  value = clamp_lanes(value, hn::Set(d, output.clamp.low), hn::Set(d, output.clamp.high));
  hn::StoreU(value, d, output.data + offset);
}

// Stores results [at, count) from memory, with vectors that narrow to fit.
template <class D = Floats>
HWY_INLINE void store_results(const float* values, int64_t count, const Output& output,
                              int64_t at = 0) {
  for (; at + kLanesOf<D> <= count; at += kLanesOf<D>)
    store_result(D(), hn::LoadU(D(), values + at), output, at);
  if constexpr (kLanesOf<D> != 1)
    store_results<hn::CappedTag<float, kLanesOf<D> / 2>>(values, count, output, at);
}

}  // namespace litevm::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
