// Asks the CPU for the byte dot products that Highway does not know of.

#include "ops/kernels/int8_convolution.h"

#if defined(__x86_64__)
#include <cpuid.h>
#elif defined(__aarch64__) && defined(__APPLE__)
#include <sys/sysctl.h>
#elif defined(__aarch64__) && defined(__linux__)
#include <sys/auxv.h>
#endif

namespace litevm::kernels {
namespace {

struct DotProducts {
  bool neon = false;
  bool avx2 = false;
  bool avx512 = false;
};

DotProducts ask_cpu() {
  DotProducts found;
#if defined(__x86_64__)
  constexpr unsigned kFeatureLeaf = 7;
  constexpr unsigned kAvx512Vnni = 1U << 11;
  constexpr unsigned kAvxVnni = 1U << 4;
  unsigned a = 0;
  unsigned b = 0;
  unsigned c = 0;
  unsigned d = 0;
  if (__get_cpuid_count(kFeatureLeaf, 0, &a, &b, &c, &d) == 0) return found;
  found.avx512 = (c & kAvx512Vnni) != 0;
  const bool has_second_page = a >= 1;
  found.avx2 = has_second_page && __get_cpuid_count(kFeatureLeaf, 1, &a, &b, &c, &d) != 0 &&
               (a & kAvxVnni) != 0;
#elif defined(__aarch64__) && defined(__APPLE__)
  int answer = 0;
  size_t size = sizeof(answer);
  found.neon =
      sysctlbyname("hw.optional.arm.FEAT_DotProd", &answer, &size, nullptr, 0) == 0 && answer != 0;
#elif defined(__aarch64__) && defined(__linux__)
  constexpr uint64_t kAsimdDotProduct = 1U << 20;  // Old headers lack HWCAP_ASIMDDP.
  found.neon = (getauxval(AT_HWCAP) & kAsimdDotProduct) != 0;
#endif
  return found;
}

}  // namespace

bool multiplies_quads(SimdTarget target) {
  static const DotProducts found = ask_cpu();
  switch (target) {
    case SimdTarget::Neon: return found.neon;
    case SimdTarget::Avx2: return found.avx2;
    case SimdTarget::Avx512: return found.avx512;
    case SimdTarget::Portable: break;
  }
  return true;
}

}  // namespace litevm::kernels
