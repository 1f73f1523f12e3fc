#include "runtime/kernel_libraries/ffi.h"

#include <dlfcn.h>

#include <csignal>

#include "core/check.h"

namespace litevm::ffi {
namespace {

Api open(const char* place) {
  // Global, since a kernel library calls into it without naming it. A copy that the process already
  // has comes first: two would not share their errors.
  constexpr int kMode = RTLD_NOW | RTLD_GLOBAL;
  // It takes over SIGSEGV as it loads, which a JVM or the app's crash reporter needs.
  struct sigaction handler {};
  sigaction(SIGSEGV, nullptr, &handler);
  void* library = dlopen("libtvm_ffi.so", kMode);
  if (library == nullptr && *place != 0) library = dlopen(place, kMode);
  if (library == nullptr) library = dlopen(LITEVM_TVM_FFI_LIBRARY, kMode);
  sigaction(SIGSEGV, &handler, nullptr);
  LITEVM_CHECK_AS(Load, library != nullptr,
                  "kernel libraries need libtvm_ffi.so: install apache-tvm-ffi, and add the folder "
                  "from `tvm-ffi-config --libdir` to LD_LIBRARY_PATH");
  const auto find = [&]<class Function>(Function& function, const char* name) {
    function = reinterpret_cast<Function>(dlsym(library, name));
    LITEVM_CHECK_AS(Load, function != nullptr, "libtvm_ffi.so is too old: it has no {}", name);
  };
  Api found{};
  find(found.get_global, "TVMFFIFunctionGetGlobal");
  find(found.call, "TVMFFIFunctionCall");
  find(found.release, "TVMFFIObjectDecRef");
  find(found.take_error, "TVMFFIErrorMoveFromRaised");
  find(found.raise, "TVMFFIErrorSetRaisedFromCStr");
  find(found.import_tensor, "TVMFFITensorFromDLPackVersioned");
  find(found.set_allocator, "TVMFFIEnvSetDLPackManagedTensorAllocator");
  return found;
}

std::string_view view_of(const TVMFFIByteArray& bytes) {
  return {bytes.data, bytes.size};
}

}  // namespace

const Api& api(const char* place) {
  static const Api functions = open(place);
  return functions;
}

Any::Any(TVMFFIObjectHandle object) : value_{} {
  if (object == nullptr) return;
  value_.type_index = TVMFFIObjectGetTypeIndex(object);
  value_.v_ptr = object;
}

Any::~Any() {
  if (value_.type_index >= kTVMFFIStaticObjectBegin) api().release(value_.v_obj);
}

TVMFFIAny text_view(const std::string& text) {
  TVMFFIAny view{.type_index = kTVMFFIRawStr};
  view.v_c_str = text.c_str();
  return view;
}

std::string take_error() {
  TVMFFIObjectHandle raised = nullptr;
  api().take_error(&raised);
  if (raised == nullptr) return "it failed, and raised no error";
  const Any owner(raised);
  const TVMFFIErrorCell& error = *TVMFFIErrorGetCellPtr(raised);
  return text("{}: {}", view_of(error.kind), view_of(error.message));
}

void check(int status) {
  LITEVM_CHECK(status == 0, "{}", take_error());
}

Any call_global(const std::string& name, std::span<TVMFFIAny> arguments) {
  const TVMFFIByteArray key{name.data(), name.size()};
  TVMFFIObjectHandle function = nullptr;
  check(api().get_global(&key, &function));
  LITEVM_CHECK(function != nullptr, "libtvm_ffi.so has no function {}", name);
  const Any owner(function);
  TVMFFIAny result{};
  check(api().call(function, arguments.data(), static_cast<int32_t>(arguments.size()), &result));
  return Any(result);
}

}  // namespace litevm::ffi
