#include "bytecode/passes/effects.h"

#include <algorithm>

namespace litevm {
namespace {

// Schemas annotate a generic container, but do not say that its elements travel between containers.
bool is_generic(const Type& type) {
  const std::span<const Type> inner = type.arguments();
  return type.kind() == TypeKind::Any || type.kind() == TypeKind::Dict ||
         std::any_of(inner.begin(), inner.end(), is_generic);
}

// Schemas do not always say where the tensors in a resulting list come from.
bool gives_list_of_tensors(const Schema& schema) {
  return std::any_of(schema.results.begin(), schema.results.end(), [](const SchemaArgument& each) {
    return each.type.kind() == TypeKind::List && can_be_mutable(each.type.arguments()[0]);
  });
}

bool shares(const Operator& callee, const SchemaArgument& argument) {
  if (!can_be_mutable(argument.type)) return false;
  return argument.may_alias || is_generic(argument.type) ||
         callee.row().has(Trait::MayReturnInput) || gives_list_of_tensors(callee.schema());
}

}  // namespace

bool can_be_mutable(const Type& type) {
  if (type.kind() == TypeKind::Optional) return can_be_mutable(type.arguments()[0]);
  return type.kind() == TypeKind::Any || type.kind() == TypeKind::Tensor ||
         type.kind() >= TypeKind::List;
}

CallEffects::CallEffects(const Unit& unit, const Instruction& call) : callee_(unit.callee(call)) {
  if (callee_ == nullptr || !callee_->row().has(Trait::Trains)) return;
  is_training_ = true;
  const std::vector<SchemaArgument>& arguments = callee_->schema().arguments;
  for (size_t i = 0; i < arguments.size(); ++i) {
    const std::string& name = arguments[i].name;
    if (name != "train" && name != "training" && name != "use_input_stats") continue;
    if (!call.inputs[i].is_constant()) continue;
    const Value& flag = unit.constants[call.inputs[i].index()];
    is_training_ = !flag.is_bool() || flag.as_bool();
  }
}

bool CallEffects::is_pure() const {
  if (callee_ == nullptr || is_training_ || callee_->row().has(Trait::Impure)) return false;
  const std::vector<SchemaArgument>& arguments = callee_->schema().arguments;
  return std::none_of(arguments.begin(), arguments.end(),
                      [](const SchemaArgument& each) { return each.is_written; });
}

bool CallEffects::writes(size_t input) const {
  if (callee_ == nullptr) return true;
  // An app's operator has no way to mark which of its extra arguments it writes.
  if (input >= callee_->schema().arguments.size()) return callee_->form() == Operator::Form::Custom;
  const SchemaArgument& argument = callee_->schema().arguments[input];
  return argument.is_written || (is_training_ && argument.name.starts_with("running_"));
}

bool CallEffects::shares_input(size_t input) const {
  if (callee_ == nullptr || input >= callee_->schema().arguments.size()) return true;
  return shares(*callee_, callee_->schema().arguments[input]);
}

bool CallEffects::shares_result(size_t result) const {
  return callee_ == nullptr || shares(*callee_, callee_->schema().results[result]);
}

}  // namespace litevm
