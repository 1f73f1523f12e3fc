// TorchScript's strings.

#include "core/op_table.h"
#include "ops/builtins/printing.h"

namespace litevm {
namespace {

// Only "{}" is special, and values that are left over are ignored.
std::string format_values(const std::string& pattern, Arguments values) {
  std::string result;
  std::string_view rest = pattern;
  for (size_t used = 0, field = 0; (field = rest.find("{}")) != std::string_view::npos; ++used) {
    LITEVM_CHECK(used < values.size(), "Too few arguments for format string: {}", Value(pattern));
    result += rest.substr(0, field);
    append_printed(result, values[used]);
    rest.remove_prefix(field + 2);
  }
  return result += rest;
}

// A library does not write to its host's standard error.
void warn(const std::string& /*message*/, int64_t /*stack_level*/) {}

constexpr std::array kRows{
    op<format_values>("aten::format(str self, ...) -> str"),
    op<warn>("aten::warn(str message, int stacklevel=2) -> ()"),
};

}  // namespace

extern constinit const OpTable string_operators{kRows};

}  // namespace litevm
