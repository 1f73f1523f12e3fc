#include "bytecode/passes/evaluate.h"

#include <algorithm>

#include "bytecode/passes/effects.h"
#include "bytecode/structural.h"
#include "core/value_walk.h"

namespace litevm {
namespace {

// The allocator does not meter strings and containers. An operator can multiply two sizes, as
// `text * count` does, so it is given none above this.
constexpr size_t kMostItems = 1024;
constexpr double kCostOfItem = 128;

size_t count_items(const Value& value) {
  if (value.is_str()) return value.as_str().size();
  if (value.is_list()) return value.as_list().size();
  if (value.is_tuple()) return value.as_tuple().size();
  return value.is_dict() ? value.as_dict().size() : 0;
}

// An empty tensor can still have a long dimension to loop over.
double count_positions(const Tensor& tensor) {
  double count = 1;
  for (const int64_t size : tensor.shape()) count *= std::max(1.0, static_cast<double>(size));
  return count;
}

// The tensor elements in the inputs, or nothing if they hold too many items. A container that is
// held twice counts twice, as it would for an operator that compares or prints it.
std::optional<double> count_elements_within_limit(KnownArguments inputs) {
  std::vector<Value> pending;
  for (const Value* input : inputs) pending.push_back(*input);
  size_t items = 0;
  double elements = 0;
  while (!pending.empty()) {
    const Value value = std::move(pending.back());
    pending.pop_back();
    items += count_items(value);
    if (items > kMostItems) return std::nullopt;
    if (value.is_tensor()) elements += count_positions(value.as_tensor());
    for_each_item(value, [&](const Value& item) { pending.push_back(item); });
  }
  return elements;
}

// Whether an integer or a tensor's shape may decide how long a string or container comes out.
bool may_give_too_many_items(const Schema& schema, KnownArguments inputs) {
  if (schema.results.size() != 1) return false;
  const Type& result = schema.results[0].type;
  if (result.kind() != TypeKind::Str && result.kind() != TypeKind::List &&
      result.kind() != TypeKind::Any)
    return false;
  const bool describes_tensor = result == Type(TypeKind::List, {TypeKind::Int});
  return std::any_of(inputs.begin(), inputs.end(), [&](const Value* input) {
    if (input->is_int()) return input->as_int() > static_cast<int64_t>(kMostItems);
    return input->is_tensor() && !describes_tensor &&
           count_positions(input->as_tensor()) > kMostItems;
  });
}

}  // namespace

bool Evaluator::admit(const Operator* callee, KnownArguments inputs) {
  if (ration_ <= 0) return false;
  if (callee != nullptr && callee->row().has(Trait::ComparesIdentity)) return true;
  const std::optional<double> elements = count_elements_within_limit(inputs);
  if (!elements || callee == nullptr) return elements.has_value();
  const Schema& schema = callee->schema();
  if (may_give_too_many_items(schema, inputs)) return false;
  // A view reads no elements, or copies them into memory that is metered.
  if (!schema.results.empty() && schema.results[0].may_alias) return true;
  if (*elements > ration_) return false;
  ration_ -= *elements;
  return true;
}

std::optional<std::vector<Value>> Evaluator::evaluate(const Instruction& instruction,
                                                      KnownArguments inputs) {
  const Operator* callee = unit_.callee(instruction);
  const bool is_pure = callee != nullptr ? CallEffects(unit_, instruction).is_pure()
                                         : is_structural(instruction.opcode) &&
                                               instruction.opcode != Opcode::MakeObject;
  if (!is_pure || !admit(callee, inputs)) return std::nullopt;
  std::vector<Value> results(instruction.outputs.size());
  try {
    if (callee != nullptr) {
      callee->invoke(context_, Arguments(inputs), results.data());
    } else {
      run_structural(unit_, instruction, Arguments(inputs), results.data());
    }
  } catch (const std::exception&) {
    context_.check_deadline();
    return std::nullopt;
  }
  for (const Value& result : results)
    ration_ -= kCostOfItem * static_cast<double>(count_items(result));
  return results;
}

}  // namespace litevm
