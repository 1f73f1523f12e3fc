// Choosing a kernel's instruction set.
//
// Highway's own switch is process-wide; ours is per Program, so each kernel picks its function from
// the Context's target. A kernel's source includes this header first, so that every one of them is
// compiled for the same targets.
#pragma once

#include <litevm/system.h>

#define HWY_COMPILE_ALL_ATTAINABLE
#define HWY_DISABLED_TARGETS \
  (HWY_SSSE3 | HWY_SSE4 | HWY_AVX3_DL | HWY_SVE | HWY_SVE2 | HWY_SVE_256 | HWY_SVE2_128)

namespace litevm::kernels {

template <class Function>
Function pick_target(SimdTarget target, Function portable, std::type_identity_t<Function> neon,
                     std::type_identity_t<Function> avx2, std::type_identity_t<Function> avx512) {
  switch (target) {
    case SimdTarget::Neon: return neon;
    case SimdTarget::Avx2: return avx2;
    case SimdTarget::Avx512: return avx512;
    case SimdTarget::Portable: break;
  }
  return portable;
}

}  // namespace litevm::kernels

// The copy of the per-target function `name` for `target`, which the CPU must support.
#define LITEVM_DISPATCH(target, name)                                                      \
  ::litevm::kernels::pick_target(target, HWY_CHOOSE_FALLBACK(name), HWY_CHOOSE_NEON(name), \
                                 HWY_CHOOSE_AVX2(name), HWY_CHOOSE_AVX3(name))
