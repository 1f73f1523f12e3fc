#include "ops/kernels/dispatch.h"

#include <hwy/targets.h>

namespace litevm {
namespace {

// This is the only use of libhwy, which calibrates a timer for milliseconds when it is loaded. On
// x86 the compiler can answer instead, and the linker then leaves the library out.
int64_t targets_of_cpu() {
#if HWY_ARCH_X86_64
  __builtin_cpu_init();
  const bool has_avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
                        __builtin_cpu_supports("bmi") && __builtin_cpu_supports("bmi2") &&
                        __builtin_cpu_supports("aes") && __builtin_cpu_supports("pclmul");
  if (!has_avx2) return 0;
  const bool has_avx512 = __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512vl") &&
                          __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512bw");
  return HWY_AVX2 | (has_avx512 ? HWY_AVX3 : 0);
#else
  return hwy::SupportedTargets();
#endif
}

}  // namespace

std::string_view simd_target_name(SimdTarget target) {
  return kernels::pick_target<std::string_view>(target, "portable", "neon", "avx2", "avx512");
}

std::vector<SimdTarget> supported_simd_targets() {
  const int64_t usable = targets_of_cpu() & HWY_TARGETS;
  std::vector<SimdTarget> targets;
  if ((usable & HWY_AVX3) != 0) targets.push_back(SimdTarget::Avx512);
  if ((usable & HWY_AVX2) != 0) targets.push_back(SimdTarget::Avx2);
  if ((usable & HWY_NEON) != 0) targets.push_back(SimdTarget::Neon);
  targets.push_back(SimdTarget::Portable);
  return targets;
}

}  // namespace litevm
