#include "runtime/arguments.h"

#include <algorithm>

#include "core/value_walk.h"
#include "runtime/state_copier.h"

namespace litevm {
namespace {

template <class... Args>
[[noreturn]] void refuse(const MethodSignature& signature, Format<Args...> format,
                         const Args&... args) {
  fail(ErrorKind::Argument, "{}() {}. Declaration: {}", signature.name,
       text<Args...>(format, args...), signature.str());
}

// A container's declared type says nothing about a wrong element inside it, so show the contents.
std::string describe(const Value& value) {
  constexpr size_t kLongest = 200;
  std::string result = text("'{}'", value.type());
  if (value.is_list() || value.is_dict())
    result += text(", holding {}", value.repr().substr(0, kLongest));
  return result;
}

}  // namespace

std::string MethodSignature::str() const {
  std::string list;
  for (const Parameter& parameter : parameters) {
    add_to_list(list, parameter.name);
    list.append(": ").append(parameter.type.str());
    if (parameter.default_value) list.append(" = ").append(parameter.default_value->repr());
  }
  return text("{}({}) -> {}", name, list, result.str());
}

std::vector<Value> bind_arguments(const Context& context, const MethodSignature& signature,
                                  std::vector<Value> positional, KeywordArguments keywords) {
  const std::vector<Parameter>& parameters = signature.parameters;
  if (positional.size() > parameters.size()) {
    refuse(signature, "expected at most {} argument(s), but received {}", parameters.size(),
           positional.size());
  }
  std::vector<bool> is_given(positional.size(), true);
  is_given.resize(parameters.size());
  std::vector<Value> values = std::move(positional);
  values.resize(parameters.size());

  for (auto& keyword : keywords) {
    const size_t index =
        std::find_if(parameters.begin(), parameters.end(),
                     [&](const Parameter& each) { return each.name == keyword.first; }) -
        parameters.begin();
    if (index == parameters.size()) refuse(signature, "has no argument named '{}'", keyword.first);
    if (is_given[index]) refuse(signature, "received argument '{}' twice", keyword.first);
    values[index] = std::move(keyword.second);
    is_given[index] = true;
  }

  for (size_t i = 0; i < parameters.size(); ++i) {
    const Parameter& parameter = parameters[i];
    if (is_given[i]) {
      // The optimiser assumes that it has seen every instance of the model's classes.
      walk(values[i], Objects::Skip, [&](const Value& part) {
        if (part.is_object())
          refuse(signature, "cannot take a module or other object in argument '{}'",
                 parameter.name);
      });
      if (parameter.type.accepts(values[i])) continue;
      refuse(signature, "expected a value of type '{}' for argument '{}' but instead found type {}",
             parameter.type, parameter.name, describe(values[i]));
    }
    if (!parameter.default_value)
      refuse(signature, "is missing a value for argument '{}'", parameter.name);
    // The method may write to it, and the default belongs to the Program.
    values[i] = StateCopier(context, MutableState::everything()).copy(*parameter.default_value);
  }
  return values;
}

}  // namespace litevm
