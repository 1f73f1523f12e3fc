#include "serializer/signature.h"

#include "bytecode/unit.h"
#include "core/budget.h"
#include "core/object.h"

namespace litevm {
namespace {

constexpr int32_t kMaxParameters = 1 << 16;

// Version 4 may have no schema, but every function opens by storing its arguments.
size_t count_parameters(const StackFunction& function) {
  const bool stores_several =
      !function.code.empty() && function.code[0].opcode == StackOpcode::StoreN;
  const int32_t count = stores_several ? function.code[0].n : 1;
  LITEVM_CHECK_AS(Load, count >= 1 && count <= kMaxParameters, "it cannot take {} arguments",
                  count);
  return count - 1;
}

}  // namespace

SignatureReader::SignatureReader(const ModelFile& file) {
  for (const StackFunction& function : file.functions) {
    for (const std::string& annotation : function.types)
      remember_named_tuples(Type::parse(annotation));
  }
}

void SignatureReader::remember_named_tuples(const Type& type) {
  if (type.kind() == TypeKind::Tuple && !type.name().empty())
    named_tuples_.emplace(type.name(), type);
  for (const Type& inner : type.arguments()) remember_named_tuples(inner);
}

// A schema gives a NamedTuple by name alone, just as it gives a class. One that no function builds
// is not described anywhere, so it has to accept anything.
Type SignatureReader::resolve(const Type& type) const {
  if (type.kind() == TypeKind::Class) {
    const auto found = named_tuples_.find(type.name());
    return found == named_tuples_.end() ? Type(TypeKind::Any) : found->second;
  }
  if (type.arguments().empty() || !type.name().empty()) return type;
  std::vector<Type> arguments;
  for (const Type& inner : type.arguments()) arguments.push_back(resolve(inner));
  return {type.kind(), std::move(arguments)};
}

MethodSignature SignatureReader::read(const StackFunction& function) const {
  MethodSignature signature{.name = std::string(last_component(function.name))};
  if (!function.schema) {
    const size_t count = count_parameters(function);
    Budget::charge(count * sizeof(Parameter));
    for (size_t i = 0; i < count; ++i) signature.parameters.push_back({.name = text("arg{}", i)});
    return signature;
  }
  const auto& [arguments, results] = *function.schema;
  for (size_t i = 1; i < arguments.size(); ++i) {
    Parameter parameter{arguments[i].name, resolve(Type::parse(arguments[i].type))};
    // The file stores "no default" as None, so None counts only where the type allows it.
    const Value& fallback = arguments[i].default_value;
    if (!fallback.is_none() || parameter.type.accepts(fallback)) parameter.default_value = fallback;
    signature.parameters.push_back(std::move(parameter));
  }
  if (results.size() == 1) signature.result = resolve(Type::parse(results[0].type));
  return signature;
}

}  // namespace litevm
