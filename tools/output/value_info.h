// What a .pte says of a method's input or output, as `lite_tool info` shows it.
#pragma once

#include <litevm/executorch.h>

#include <string>

namespace litevm::tools {

// An output's number is only known once the method has run, so just an input's is shown.
enum class Role : bool { Input, Output };

// "float32 up to [8, 3]", or "int, exported as 3"
std::string value_text(const ValueInfo& value, Role role);
std::string value_json(const ValueInfo& value, Role role);

}  // namespace litevm::tools
