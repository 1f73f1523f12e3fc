// The few functions of libtvm_ffi that kernels need. It is opened with the first kernel library, so
// that nothing else depends on it.
#pragma once

#include <tvm/ffi/c_api.h>
#include <tvm/ffi/extra/c_env_api.h>

#include <span>
#include <string>

namespace litevm::ffi {

struct Api {
  decltype(&TVMFFIFunctionGetGlobal) get_global;
  decltype(&TVMFFIFunctionCall) call;
  decltype(&TVMFFIObjectDecRef) release;
  decltype(&TVMFFIErrorMoveFromRaised) take_error;
  decltype(&TVMFFIErrorSetRaisedFromCStr) raise;
  decltype(&TVMFFITensorFromDLPackVersioned) import_tensor;
  decltype(&TVMFFIEnvSetDLPackManagedTensorAllocator) set_allocator;
};

// The first call that succeeds opens the library, which may be at `place`. Throws ErrorKind::Load.
const Api& api(const char* place = "");

// A value, and one reference to it if it is an object.
class Any {
 public:
  explicit Any(TVMFFIAny value = {}) : value_(value) {}
  explicit Any(TVMFFIObjectHandle object);
  Any(Any&& other) noexcept : value_(other.value_) { other.value_ = {}; }
  Any& operator=(Any&&) = delete;
  ~Any();

  const TVMFFIAny& get() const { return value_; }

 private:
  TVMFFIAny value_;
};

// It borrows the text.
TVMFFIAny text_view(const std::string& text);

// "ValueError: ...", of the call that has just failed on this thread.
std::string take_error();
// Throws that as an ErrorKind::Operator unless `status` is 0.
void check(int status);

// One of libtvm_ffi's own, such as "ffi.Array".
Any call_global(const std::string& name, std::span<TVMFFIAny> arguments);

}  // namespace litevm::ffi
