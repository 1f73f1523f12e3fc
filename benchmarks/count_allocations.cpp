// Preloaded into a process, counts its requests for 1 KiB or more from malloc's family and mmap.
//
// It passes each on under the second name that glibc exports, since dlsym() itself allocates.

#include <sys/syscall.h>
#include <sys/types.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <cstddef>

extern "C" {
void* glibc_malloc(size_t bytes) asm("__libc_malloc");
void* glibc_calloc(size_t count, size_t size) asm("__libc_calloc");
void* glibc_realloc(void* block, size_t bytes) asm("__libc_realloc");
void* glibc_memalign(size_t alignment, size_t bytes) asm("__libc_memalign");
}

namespace {

constexpr size_t kLargeBytes = 1024;
std::atomic<int> large_count;

size_t counted(size_t bytes) {
  if (bytes >= kLargeBytes) ++large_count;
  return bytes;
}

}  // namespace

extern "C" {

int count_large_allocations() {
  return large_count;
}

void* malloc(size_t bytes) noexcept {
  return glibc_malloc(counted(bytes));
}

void* calloc(size_t count, size_t size) noexcept {
  counted(count * size);
  return glibc_calloc(count, size);
}

void* realloc(void* block, size_t bytes) noexcept {
  return glibc_realloc(block, counted(bytes));
}

void* memalign(size_t alignment, size_t bytes) noexcept {
  return glibc_memalign(alignment, counted(bytes));
}

void* aligned_alloc(size_t alignment, size_t bytes) noexcept {
  return memalign(alignment, bytes);
}

int posix_memalign(void** block, size_t alignment, size_t bytes) noexcept {
  *block = memalign(alignment, bytes);
  return *block == nullptr ? ENOMEM : 0;
}

// The address comes back as an integer, in the register that a pointer would use.
long mmap(void* hint, size_t bytes, int access, int flags, int file, off_t offset) noexcept {
  return syscall(SYS_mmap, hint, counted(bytes), access, flags, file, offset);
}

long mmap64(void* hint, size_t bytes, int access, int flags, int file, off_t offset) noexcept {
  return mmap(hint, bytes, access, flags, file, offset);
}
}
