#include "ops/kernels/dispatch.h"

#include <hwy/targets.h>

namespace litevm {

std::string_view simd_target_name(SimdTarget target) {
  return kernels::pick_target<std::string_view>(target, "portable", "neon", "avx2", "avx512");
}

std::vector<SimdTarget> supported_simd_targets() {
  const int64_t usable = hwy::SupportedTargets() & HWY_TARGETS;
  std::vector<SimdTarget> targets;
  if ((usable & HWY_AVX3) != 0) targets.push_back(SimdTarget::Avx512);
  if ((usable & HWY_AVX2) != 0) targets.push_back(SimdTarget::Avx2);
  if ((usable & HWY_NEON) != 0) targets.push_back(SimdTarget::Neon);
  targets.push_back(SimdTarget::Portable);
  return targets;
}

}  // namespace litevm
