#include "runtime/kernel_libraries/services.h"

#include <dlfcn.h>

#include <algorithm>
#include <utility>

#include "core/check.h"
#include "runtime/kernel_libraries/dlpack.h"
#include "runtime/kernel_libraries/ffi.h"

namespace litevm::ffi {
namespace {

// TVMParallelGroupEnv and FTVMParallelLambda, from TVM's c_backend_api.h.
struct TaskGroup {
  void* sync_handle;
  int32_t task_count;
};
using Task = int (*)(int task, TaskGroup* group, void* closure);

// Null if something else in the process, which has opened the same library, is calling it.
thread_local Services* current = nullptr;

class Serving {
 public:
  explicit Serving(Services* services) : outer_(std::exchange(current, services)) {}
  Serving(const Serving&) = delete;
  Serving& operator=(const Serving&) = delete;
  ~Serving() { current = outer_; }

 private:
  Services* outer_;
};

}  // namespace

struct Callbacks {
  // Whether it succeeded.
  static bool attempt(FunctionRef<void(Services&)> body) noexcept {
    if (current == nullptr) return false;
    try {
      body(*current);
      return true;
    } catch (...) {
      const std::lock_guard lock(current->mutex_);
      if (!current->failure_) current->failure_ = std::current_exception();
      return false;
    }
  }

  static void* allocate(int /*device*/, int /*id*/, uint64_t bytes, int /*code*/, int /*bits*/) {
    if (current == nullptr)
      return ::operator new (bytes, std::align_val_t{kAlignment}, std::nothrow);
    void* memory = nullptr;
    attempt([&](Services& services) {
      const std::lock_guard lock(services.mutex_);
      services.scratch_.push_back(services.context_.allocate(std::max<uint64_t>(bytes, 1)));
      memory = services.scratch_.back()->data();
    });
    return memory;
  }

  static int free(int /*device*/, int /*id*/, void* memory) {
    if (current == nullptr) {
      ::operator delete (memory, std::align_val_t{kAlignment});
    } else {
      const std::lock_guard lock(current->mutex_);
      std::erase_if(current->scratch_, [&](const auto& each) { return each->data() == memory; });
    }
    return 0;
  }

  // A task covers its share of the loop, whatever their number.
  static int run_alone(Task task, void* closure, int /*wanted*/) {
    TaskGroup group{nullptr, 1};
    return task(0, &group, closure);
  }

  static int run_in_parallel(Task task, void* closure, int wanted) {
    if (current == nullptr || current->is_parallel_) return run_alone(task, closure, wanted);
    current->is_parallel_ = true;
    const bool succeeded = attempt([&](Services& services) {
      const size_t count = services.context_.thread_count();
      TaskGroup group{nullptr, static_cast<int32_t>(count)};
      services.context_.parallel_for(count, [&](size_t index, size_t /*worker*/) {
        const Serving serving(&services);
        check(task(static_cast<int>(index), &group, closure));
      });
    });
    current->is_parallel_ = false;
    return succeeded ? 0 : -1;
  }

  static int pass_barrier(int /*task*/, TaskGroup* /*group*/) { return 0; }

  static int new_tensor(DLTensor* like, DLManagedTensorVersioned** made, void* error,
                        void (*set_error)(void*, const char*, const char*)) {
    const bool succeeded = attempt([&](const Services& services) {
      LITEVM_CHECK(like->device.device_type == kDLCPU, "it asked for a tensor on another device");
      const IntSpan shape(like->shape, static_cast<size_t>(like->ndim));
      *made = to_dlpack(services.context_.empty(shape, dtype_of(like->dtype)));
    });
    if (!succeeded) set_error(error, "MemoryError", "the tensor could not be made");
    return succeeded ? 0 : -1;
  }
};

void provide_services(void* library) {
  const auto provide = [&]<class Function>(const char* name, Function* function) {
    auto* const slot = static_cast<Function**>(dlsym(library, name));
    if (slot != nullptr && *slot == nullptr) *slot = function;
    return slot != nullptr;
  };
  provide("__TVMBackendAllocWorkspace", Callbacks::allocate);
  provide("__TVMBackendFreeWorkspace", Callbacks::free);
  // Our tasks need not all run at once, so they could wait at a barrier for ever.
  const bool has_barriers = provide("__TVMBackendParallelBarrier", Callbacks::pass_barrier);
  provide("__TVMBackendParallelLaunch",
          has_barriers ? Callbacks::run_alone : Callbacks::run_in_parallel);
}

Services::Services(const Context& context) : context_(context), outer_(current) {
  check(api().set_allocator(Callbacks::new_tensor, 0, &outer_allocator_));
  current = this;
}

Services::~Services() {
  current = outer_;
  api().set_allocator(outer_allocator_, 0, nullptr);
}

void Services::rethrow_failure() const {
  if (failure_) std::rethrow_exception(failure_);
}

}  // namespace litevm::ffi
