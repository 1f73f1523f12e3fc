// One function of a kernel library, as the body of a CustomOperator.
#pragma once

#include <litevm/kernel_library.h>
#include <litevm/operator.h>

#include <optional>
#include <string>

namespace litevm {

class Kernel {
 public:
  // Nothing if the library does not export it.
  static std::optional<Kernel> find(const KernelLibrary& library, const std::string& name,
                                    size_t result_count);
  static std::string symbol_of(const std::string& name) { return "__tvm_ffi_" + name; }
  static const std::string& file_of(const KernelLibrary& library);

  // If the function returns nothing, the results are its last arguments.
  void operator()(Context& context, Arguments arguments, Value* results) const;

 private:
  void call(Context& context, Arguments arguments, Value* results) const;

  std::string description_;
  void* function_ = nullptr;
  size_t result_count_ = 0;
};

}  // namespace litevm
