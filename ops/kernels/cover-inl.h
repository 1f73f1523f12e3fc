// Covering a run of floats with vectors. Compiled once for each target.

#if defined(LITEVM_OPS_KERNELS_COVER_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef LITEVM_OPS_KERNELS_COVER_INL_H
#undef LITEVM_OPS_KERNELS_COVER_INL_H
#else
#define LITEVM_OPS_KERNELS_COVER_INL_H
#endif

#include "ops/kernels/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace litevm::kernels::HWY_NAMESPACE {

// Calls body(tag, at) for vectors that cover [at, count) exactly once, narrowing to fit.
template <class D = Floats, class Body>
HWY_INLINE void cover(int64_t at, int64_t count, const Body& body) {
  constexpr int64_t kWidth = kLanesOf<D>;
  for (; at + kWidth <= count; at += kWidth) body(D(), at);
  if constexpr (kWidth > 1) {
    if (at < count) cover<hn::CappedTag<float, kWidth / 2>>(at, count, body);
  }
}

}  // namespace litevm::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
