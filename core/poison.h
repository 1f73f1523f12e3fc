// Lets AddressSanitizer see memory that we keep for reuse as freed. Nothing in other builds.
#pragma once

#include <cstddef>

#if defined(__has_feature)
#if __has_feature(address_sanitizer)
#define LITEVM_HAS_ASAN
#endif
#elif defined(__SANITIZE_ADDRESS__)
#define LITEVM_HAS_ASAN
#endif

#ifdef LITEVM_HAS_ASAN
#include <sanitizer/asan_interface.h>
#endif

namespace litevm {

inline void poison([[maybe_unused]] const void* first, [[maybe_unused]] size_t size) {
#ifdef LITEVM_HAS_ASAN
  __asan_poison_memory_region(first, size);
#endif
}

inline void unpoison([[maybe_unused]] const void* first, [[maybe_unused]] size_t size) {
#ifdef LITEVM_HAS_ASAN
  __asan_unpoison_memory_region(first, size);
#endif
}

}  // namespace litevm
