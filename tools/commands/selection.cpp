// The command that lists what models need.

#include <litevm/builtin.h>
#include <litevm/inspect.h>

#include <algorithm>
#include <cctype>
#include <set>

#include "tools/commands/commands.h"
#include "tools/input/operator_list.h"
#include "tools/output/terminal.h"
#include "tools/output/text.h"

namespace litevm::tools {
namespace {

// Anything but an ordinary name is quoted, so that YAML reads it as one string.
std::string yaml_scalar(const std::string& name) {
  const auto is_word = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_'; };
  const bool is_plain = name.find_first_of(":.-") != std::string::npos &&
                        std::isdigit(static_cast<unsigned char>(name.front())) == 0 &&
                        is_word(name.front()) && is_word(name.back()) &&
                        std::all_of(name.begin(), name.end(), [&](char c) {
                          return is_word(c) || c == ':' || c == '.' || c == '-';
                        });
  return is_plain ? name : json_string(name);
}

void print_names(std::string_view key, const std::set<std::string>& names) {
  print("{}:{}\n", key, names.empty() ? " []" : "");
  for (const std::string& name : names) print("- {}\n", yaml_scalar(name));
}

}  // namespace

void print_operators(const OpsOptions& options) {
  std::set<std::string> operators;
  std::set<std::string> formats;
  std::set<std::string> classes;
  std::set<std::string> backends;
  bool has_quantized_tensors = false;
  if (options.builtin) {
    for (const std::string& name : builtin_operator_names(options.selection))
      operators.insert(name);
  }
  for (const std::string& model : options.models) {
    const ModelInfo info = inspect(Source::file(model));
    operators.insert(info.operators.begin(), info.operators.end());
    if (options.format != "text")
      operators.insert(info.lowered_operators.begin(), info.lowered_operators.end());
    backends.insert(info.backends.begin(), info.backends.end());
    formats.insert(info.format);
    classes.insert(info.custom_classes.begin(), info.custom_classes.end());
    has_quantized_tensors = has_quantized_tensors || info.has_quantized_tensors;
  }

  if (options.format == "text") {
    for (const std::string& name : operators) print("{}\n", printable(name));
    return;
  }
  print("list_version: {}\n", kOperatorListVersion);
  if (!options.builtin) {
    print_names("formats", formats);
    print("saving: false\ndiagnostics: false\nquantized_tensors: {}\n", has_quantized_tensors);
    print_names("custom_classes", classes);
    if (!backends.empty()) print_names("backends", backends);
  }
  print_names("operators", operators);
}

}  // namespace litevm::tools
