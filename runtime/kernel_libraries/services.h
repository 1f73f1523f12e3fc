// What compiled kernels ask of their runtime: scratch memory, tensors and threads. They get the
// call's own, so they are within its limits.
#pragma once

#include <dlpack/dlpack.h>

#include <exception>
#include <mutex>
#include <vector>

#include "core/context.h"

namespace litevm::ffi {

// TVM's code calls these through pointers in its library, which TVM's own runtime would set.
void provide_services(void* library);

// Serves the kernel that this thread calls while it lives.
class Services {
 public:
  explicit Services(const Context& context);
  Services(const Services&) = delete;
  Services& operator=(const Services&) = delete;
  ~Services();

  // Throws what a service could not, since no exception may pass through a kernel.
  void rethrow_failure() const;

 private:
  friend struct Callbacks;

  const Context& context_;
  Services* outer_;
  DLPackManagedTensorAllocator outer_allocator_ = nullptr;
  std::mutex mutex_;                   // A kernel's tasks may ask at once.
  std::vector<Ref<Storage>> scratch_;  // A kernel that fails frees none of it.
  std::exception_ptr failure_;
  bool is_parallel_ = false;
};

}  // namespace litevm::ffi
