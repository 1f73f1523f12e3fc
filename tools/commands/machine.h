// The part of `lite_tool info` that is about this machine and this build.
#pragma once

#include <litevm/program.h>

#include <string>

namespace litevm::tools {

// Some members of an object, with no braces.
std::string machine_json(const Source& model);
void print_machine(const Source& model);

}  // namespace litevm::tools
