// What this build and this machine can do.
#pragma once

#include <litevm/ref.h>

#include <string>
#include <string_view>
#include <vector>

namespace litevm {

enum class SimdTarget : uint8_t { Portable, Neon, Avx2, Avx512 };

LITEVM_API std::string_view version();

// "portable", "neon", "avx2" or "avx512".
LITEVM_API std::string_view simd_target_name(SimdTarget target);

// The targets that are built in and that this CPU can run, fastest first.
LITEVM_API std::vector<SimdTarget> supported_simd_targets();

// The number of performance cores that this process may use.
LITEVM_API size_t default_thread_count();

}  // namespace litevm
