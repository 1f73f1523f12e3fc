#include "runtime/requirements.h"

#include <algorithm>

#include "bytecode/missing_operators.h"
#include "core/dtypes.h"
#include "core/value_walk.h"
#include "runtime/selection.h"

namespace litevm {
namespace {

std::string joined(const std::set<std::string>& names) {
  std::string line;
  for (const std::string& name : names) add_to_list(line, name);
  return line;
}

[[noreturn]] void refuse(const std::set<std::string>& operators,
                         const std::set<std::string>& classes = {}, bool lacks_quantized = false,
                         std::string needs = {}) {
  const auto add = [&](std::string_view need) { add_to_list(needs, need, "; and "); };
  if (!operators.empty())
    add(text("{} operator(s) that this build lacks: {}", operators.size(), joined(operators)));
  if (!classes.empty())
    add(text("{} custom class(es) that this build lacks: {}", classes.size(), joined(classes)));
  if (lacks_quantized)
    add("quantized tensors, for which an operator list needs `quantized_tensors: true`");
  fail(ErrorKind::Load, "the model needs {}", needs);
}

}  // namespace

std::set<std::string> custom_classes_of(const Unit& unit, std::span<const Value> unbuilt_objects) {
  std::set<std::string> names;
  for (const Value& object : unbuilt_objects) names.insert(object.as_object().class_name);
  std::erase_if(names, [&](const std::string& name) {
    return unit.find_function(name, "__setstate__") != nullptr;
  });
  return names;
}

bool holds_quantized_tensors(const Unit& unit) {
  bool found = false;
  const auto look = [&](const Value& part) {
    found = found || (part.is_tensor() && is_quantized(part.as_tensor().dtype()));
  };
  walk(unit.root, Objects::Enter, look);
  walk(unit.constants, Objects::Enter, look);
  return found;
}

void require_for_building(const Unit& unit, std::span<const Value> unbuilt_objects,
                          const Registry& registry, const std::string& missing_backends) {
  std::set<std::string> classes = custom_classes_of(unit, unbuilt_objects);
  std::erase_if(classes,
                [&](const std::string& name) { return registry.find_class(name) != nullptr; });
  const bool lacks_quantized = !registry.takes_quantized_tensors() && holds_quantized_tensors(unit);
  const bool is_stuck =
      std::any_of(unit.functions.begin(), unit.functions.end(), [&](const Function& each) {
        return each.short_name() == "__setstate__" && is_blocked(unit, each);
      });
  if (is_stuck || lacks_quantized || !classes.empty() || !missing_backends.empty())
    refuse(reachable_missing_operators(unit), classes, lacks_quantized, missing_backends);
}

void require_for_running(const Unit& unit, const LoadOptions& options) {
  const std::set<std::string> missing = reachable_missing_operators(unit);
  const bool is_stuck = std::any_of(
      unit.functions.begin(), unit.functions.end(),
      [&](const Function& each) { return unit.is_method(each) && is_blocked(unit, each); });
  const bool may_stumble =
      std::any_of(missing.begin(), missing.end(),
                  [&](const std::string& name) { return is_left_out(name, options.selection); });
  if (is_stuck || may_stumble) refuse(missing);
}

}  // namespace litevm
