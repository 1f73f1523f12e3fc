#include "core/check.h"
#include "runtime/kernel_libraries/binding.h"

namespace litevm {

KernelLibrary::KernelLibrary(const std::filesystem::path&, const std::filesystem::path&) {
  fail(ErrorKind::Load, "this build opens no kernel library: it was made without apache-tvm-ffi");
}

std::vector<CustomOperator> bind_kernels(const ModelFile&, const LoadOptions&) {
  return {};
}

std::vector<CustomOperator> bind_kernels(const pte::ProgramFile&, std::span<const std::string>,
                                         const LoadOptions&) {
  return {};
}

}  // namespace litevm
