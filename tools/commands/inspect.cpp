// The commands that describe a model without calling it.

#include <litevm/delegate.h>
#include <litevm/executorch.h>
#include <litevm/inspect.h>

#include <functional>

#include "tools/commands/commands.h"
#include "tools/commands/machine.h"
#include "tools/output/terminal.h"
#include "tools/output/text.h"
#include "tools/output/value_info.h"

namespace litevm::tools {
namespace {

std::vector<std::string> missing_delegates(const ModelInfo& info) {
  std::vector<std::string> missing = info.backends;
  std::erase_if(missing, is_delegate_available);
  return missing;
}

std::string parameter_json(const Parameter& parameter) {
  const auto& fallback = parameter.default_value;
  return fmt::format(R"({{"name": {}, "type": {}{}}})", json_string(parameter.name),
                     json_string(parameter.type.str()),
                     fallback ? R"(, "default": )" + json_string(fallback->repr()) : "");
}

std::string values_json(const std::vector<ValueInfo>& values, Role role) {
  return joined(values, [&](const ValueInfo& value) { return value_json(value, role); });
}

std::string method_json(const MethodSignature& method, const std::optional<ExecutorchFile>& pte) {
  std::string details;
  if (pte) {
    const MethodInfo info = pte->method_info(method.name);
    details =
        fmt::format(R"(, "inputs": [{}], "outputs": [{}], "delegates": [{}])",
                    values_json(info.inputs, Role::Input), values_json(info.outputs, Role::Output),
                    joined(info.backends, json_string));
  }
  return fmt::format(R"({{"name": {}, "signature": {}, "parameters": [{}], "result": {}{}}})",
                     json_string(method.name), json_string(method.str()),
                     joined(method.parameters, parameter_json), json_string(method.result.str()),
                     details);
}

std::string module_json(const SubmoduleInfo& module) {
  return fmt::format(R"({{"path": {}, "class": {}, "depth": {}, "weight_bytes": {}}})",
                     json_string(module.path), json_string(module.class_name), module.depth,
                     module.weight_bytes);
}

void print_info_json(const Source& source, const ModelInfo& info,
                     const std::optional<ExecutorchFile>& pte) {
  const auto file_json = [](const auto& file) {
    return fmt::format("{}: {}", json_string(file.first), file.second);
  };
  print(R"({{"format": {}, )", json_string(info.format));
  if (!pte) {
    print(R"("bytecode_version": {}, "operator_version": {}, )", info.bytecode_version,
          info.operator_version);
  }
  print(R"("weight_bytes": {}, "methods": [{}], "modules": [{}], "extra_files": {{{}}}, )",
        info.weight_bytes,
        joined(info.methods, [&](const auto& method) { return method_json(method, pte); }),
        joined(info.modules, module_json), joined(info.extra_files, file_json));
  print(R"("delegates": [{}], "missing_delegates": [{}], "external_data": [{}], )",
        joined(info.backends, json_string), joined(missing_delegates(info), json_string),
        joined(info.external_data, json_string));
  print(R"("operators": [{}], "missing_operators": [{}], {}}})"
        "\n",
        joined(info.operators, json_string), joined(info.missing_operators, json_string),
        machine_json(source));
}

std::string module_line(const SubmoduleInfo& module) {
  std::string line(2 * module.depth, ' ');
  if (!module.path.empty()) line += module.path.substr(module.path.rfind('.') + 1) + ": ";
  line += module.class_name;
  return module.weight_bytes > 0 ? fmt::format("{} ({} bytes)", line, module.weight_bytes) : line;
}

template <class Items, class Line>
void print_section(std::string_view title, const Items& items, Line line) {
  if (items.empty()) return;
  print("\n{}\n", title);
  for (const auto& item : items) print("  {}\n", printable(line(item)));
}

void print_values(std::string_view prefix, const std::vector<ValueInfo>& values, Role role) {
  for (size_t index = 0; index < values.size(); ++index) {
    print("    {:<9} {}\n", fmt::format("{}_{}", prefix, index),
          printable(value_text(values[index], role)));
  }
}

void print_methods(const ModelInfo& info, const std::optional<ExecutorchFile>& pte) {
  if (!info.methods.empty()) print("\nmethods\n");
  for (const MethodSignature& method : info.methods) {
    print("  {}\n", printable(method.str()));
    if (!pte) continue;
    const MethodInfo details = pte->method_info(method.name);
    print_values("input", details.inputs, Role::Input);
    print_values("output", details.outputs, Role::Output);
  }
}

void print_info_text(const Source& source, const ModelInfo& info,
                     const std::optional<ExecutorchFile>& pte) {
  print("format            {}\n", printable(info.format));
  if (!pte) {
    print("bytecode version  {}\n", info.bytecode_version);
    print("operator version  {}\n", info.operator_version);
  }
  print("weights           {} bytes\n", info.weight_bytes);
  print("operators         {}, of which this build lacks {}\n", info.operators.size(),
        info.missing_operators.size());
  print_methods(info, pte);
  print_section("modules", info.modules, module_line);
  print_section("extra files", info.extra_files, [](const auto& file) {
    return fmt::format("{} ({} bytes)", file.first, file.second);
  });
  print_section("delegates", info.backends, [](const std::string& id) {
    return is_delegate_available(id) ? id : id + " (absent from this build)";
  });
  print_section("weights in a .ptd", info.external_data, std::identity());
  print_section("operators that this build lacks", info.missing_operators, std::identity());
  print_machine(source);
}

}  // namespace

void print_info(const std::string& model, bool json) {
  const Source source = Source::file(model);
  ModelInfo info = inspect(source);
  std::optional<ExecutorchFile> pte;
  if (is_executorch_program(source)) {
    pte.emplace(source, Verification::Minimal);
    info.modules.clear();  // Its one module is only where the loader keeps buffers.
  }
  (json ? print_info_json : print_info_text)(source, info, pte);
}

void print_disassembly(const std::string& model, const std::string& method, bool optimized) {
  write_output(printable_lines(disassemble(Source::file(model), method, optimized)));
}

}  // namespace litevm::tools
