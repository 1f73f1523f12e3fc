// A shared library of functions under the TVM FFI ABI, which run a model's custom operators.
//
//   litevm::KernelLibrary library("mod.so");
//   litevm::Module model = litevm::load("model.ptl", {.kernels = {library}});
#pragma once

#include <litevm/ref.h>

#include <filesystem>
#include <memory>

namespace litevm {

// Opening one runs its code, so trust it as you would the app. It is never unloaded.
class LITEVM_API KernelLibrary {
 public:
  // `tvm_ffi` is where libtvm_ffi.so is, if the system cannot find it. Throws ErrorKind::Load.
  explicit KernelLibrary(const std::filesystem::path& path,
                         const std::filesystem::path& tvm_ffi = {});

 private:
  friend class Kernel;
  struct State;
  std::shared_ptr<const State> state_;
};

}  // namespace litevm
