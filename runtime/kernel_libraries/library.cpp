#include <dlfcn.h>

#include <mutex>

#include "core/check.h"
#include "runtime/kernel_libraries/ffi.h"
#include "runtime/kernel_libraries/kernel.h"
#include "runtime/kernel_libraries/services.h"

namespace litevm {

struct KernelLibrary::State {
  std::string file;
  void* handle = nullptr;
};

namespace {

void* open_library(const std::string& path) {
  // Ahead of TVM's loader, which would leave a missing symbol to end the process when it is called.
  void* const handle = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  LITEVM_CHECK(handle != nullptr, "{}", dlerror());

  static std::mutex mutex;
  const std::lock_guard lock(mutex);
  const std::string format = "so";
  std::array arguments{ffi::text_view(path), ffi::text_view(format)};
  // The library points at this, so it lasts as long.
  static auto* const modules = new std::vector<ffi::Any>();
  modules->push_back(ffi::call_global("ffi.Module.load_from_file.so", arguments));
  ffi::provide_services(handle);
  return handle;
}

}  // namespace

KernelLibrary::KernelLibrary(const std::filesystem::path& path,
                             const std::filesystem::path& tvm_ffi) {
  try {
    ffi::api(tvm_ffi.c_str());
    // Given a bare name, the system would search its own folders and not this one.
    state_ = std::make_shared<const State>(State{path.string(), open_library(absolute(path))});
  } catch (const std::runtime_error& error) {
    fail(ErrorKind::Load, "cannot open the kernel library {}: {}", path.string(), error.what());
  }
}

std::optional<Kernel> Kernel::find(const KernelLibrary& library, const std::string& name,
                                   size_t result_count) {
  // The ABI's own symbols, some of which are data, have one more underscore.
  if (name.starts_with('_')) return std::nullopt;
  Kernel kernel;
  kernel.function_ = dlsym(library.state_->handle, symbol_of(name).c_str());
  kernel.description_ = text("the kernel {} of {}", name, file_of(library));
  kernel.result_count_ = result_count;
  return kernel.function_ != nullptr ? std::optional(kernel) : std::nullopt;
}

const std::string& Kernel::file_of(const KernelLibrary& library) {
  return library.state_->file;
}

}  // namespace litevm
