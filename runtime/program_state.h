// The inside of a Program.
#pragma once

#include <litevm/program.h>

#include "runtime/executable.h"

namespace litevm {

struct LoadedModel {
  Source source;  // Parsed again for saving, which writes the code as it was loaded.
  Executable executable;
  std::vector<std::string> operator_names;
  std::map<std::string, ExtraFile> extra_files;
};

struct Program::State : LoadedModel {
  explicit State(LoadedModel model);

  std::vector<MethodSignature> methods;
  std::vector<const Function*> functions;  // One for each of those.
};

// The operators that a load may call: the build's or its selection's, and the app's.
class AvailableOperators {
 public:
  // Throws ErrorKind::Load if the selection leaves out that format.
  AvailableOperators(const LoadOptions& options, std::string_view format,
                     std::span<const CustomOperator> kernels);

  const Registry& registry() const { return all_; }

 private:
  std::optional<Registry> selected_;
  Registry with_kernels_;
  Registry all_;
};

// In the file's order.
std::vector<MethodSignature> method_signatures(const Unit& unit);

// Throws ErrorKind::Argument, naming the methods that there are.
[[noreturn]] void fail_unknown_method(std::string_view name,
                                      const std::vector<MethodSignature>& methods);

}  // namespace litevm
