#include "bytecode/unit.h"

#include <algorithm>

namespace litevm {

std::string_view Function::class_name() const {
  const size_t dot = name.rfind('.');
  return std::string_view(name).substr(0, dot == std::string::npos ? 0 : dot);
}

Operand Unit::add_constant(Value value) {
  LITEVM_CHECK_AS(Load, constants.size() < kMaxRegisters, "a model may have at most {} constants",
                  kMaxRegisters);
  constants.push_back(std::move(value));
  return Operand::constant(static_cast<uint32_t>(constants.size() - 1));
}

uint32_t Unit::add_type(Type type) {
  types.push_back(std::move(type));
  return static_cast<uint32_t>(types.size() - 1);
}

uint32_t Unit::add_operator(const std::string& name, const Registry& registry) {
  const auto [entry, is_new] = operator_indices_.try_emplace(name, operators.size());
  if (is_new) operators.push_back({name, registry.find(name)});
  return entry->second;
}

void Unit::add_function(Function function) {
  // Exporters repeat the methods of a class that has several instances.
  if (function_indices_.try_emplace(function.name, functions.size()).second) {
    functions.push_back(std::move(function));
  }
}

const Function* Unit::find_function(std::string_view class_name,
                                    std::string_view short_name) const {
  const auto found = function_indices_.find(text("{}.{}", class_name, short_name));
  return found == function_indices_.end() ? nullptr : &functions[found->second];
}

bool Unit::is_method(const Function& function) const {
  return function.class_name() == root.as_object().class_name &&
         function.short_name() != "__setstate__" && function.short_name() != "__getstate__";
}

void fill_in_defaults(Unit& unit, const Schema& schema, Operands& inputs) {
  const std::vector<SchemaArgument>& arguments = schema.arguments;
  const auto outs =
      static_cast<size_t>(std::count_if(arguments.begin(), arguments.end(),
                                        [](const SchemaArgument& each) { return each.is_out(); }));
  const size_t given = inputs.size();
  for (size_t i = given - std::min(given, outs); inputs.size() < arguments.size(); ++i) {
    const std::optional<Value>& fallback = arguments[i].default_value;
    LITEVM_CHECK_AS(Load, given >= outs && fallback,
                    "{} is called with {} argument(s), without '{}'", schema.full_name(), given,
                    arguments[i].name);
    inputs.insert_at(i, unit.add_constant(*fallback));
  }
}

}  // namespace litevm
