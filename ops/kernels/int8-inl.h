// Vector helpers that the int8 kernels share. Compiled once for each target.

#if defined(LITEVM_OPS_KERNELS_INT8_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef LITEVM_OPS_KERNELS_INT8_INL_H
#undef LITEVM_OPS_KERNELS_INT8_INL_H
#else
#define LITEVM_OPS_KERNELS_INT8_INL_H
#endif

#include "ops/kernels/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace litevm::kernels::HWY_NAMESPACE {

// The nearest integer to a value below 2^22 in size, with halves going to even. Highway's portable
// NearestInt is wrong for some values next to a half; this addition is right on every target.
template <class D>
HWY_INLINE auto round_small(D d, hn::Vec<D> value) {
  const hn::Rebind<int32_t, D> ints;
  const auto magic = hn::Set(d, 0x1.8p23F);
  return hn::Sub(hn::BitCast(ints, hn::Add(value, magic)), hn::BitCast(ints, magic));
}

}  // namespace litevm::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
