// The inside of a Program.
#pragma once

#include <litevm/program.h>

#include "runtime/executable.h"

namespace litevm {

struct Program::State {
  Source source;  // Parsed again for saving, which writes the code as it was loaded.
  Executable executable;
  std::vector<MethodSignature> methods;
  std::vector<std::string> operator_names;
  std::map<std::string, ExtraFile> extra_files;
};

// In the file's order.
std::vector<MethodSignature> method_signatures(const Unit& unit);

// Throws ErrorKind::Argument, naming the methods that there are.
[[noreturn]] void fail_unknown_method(std::string_view name,
                                      const std::vector<MethodSignature>& methods);

}  // namespace litevm
