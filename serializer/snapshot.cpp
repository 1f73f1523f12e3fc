#include "serializer/snapshot.h"

#include <algorithm>

#include "core/dtypes.h"
#include "core/value_walk.h"

namespace litevm {
namespace {

Type without_tuple_names(const Type& type) {
  if (type.arguments().empty()) return type;
  std::vector<Type> arguments;
  for (const Type& inner : type.arguments()) arguments.push_back(without_tuple_names(inner));
  return {type.kind(), std::move(arguments)};
}

void check_depth(int depth) {
  LITEVM_CHECK_AS(Save, depth <= kMaxValueDepth, "its values are nested more than {} deep",
                  kMaxValueDepth);
}

}  // namespace

Snapshot::Snapshot(const ModelFile& file, Value root, StateOf state_of)
    : file_(file), root_(std::move(root)) {
  for (const StackFunction& function : file.functions) function_names_.insert(function.name);
  measure(root_, 0, state_of);

  const auto measure_constant = [&](const Value& constant) {
    measure(constant, 0, [](const Value& object) { return state_as_loaded(object); });
  };
  for (const Value& constant : file.script.constants) measure_constant(constant);
  for (const StackFunction& function : file.functions) {
    for (const Value& constant : function.constants) measure_constant(constant);
    if (!function.schema) continue;
    for (const auto& each : function.schema->arguments) measure_constant(each.default_value);
    for (const auto& each : function.schema->results) measure_constant(each.default_value);
  }

  for (const Tensor& tensor : file.trainable_tensors) trainable_.insert(identity_of(tensor));
  inherit_requires_grad(file.root, root_, 0);
}

const Value* Snapshot::state(const Object& object) const {
  const auto found = states_.find(&object);
  return found == states_.end() ? nullptr : &found->second;
}

bool Snapshot::requires_grad(const Tensor& tensor) const {
  return (is_floating(tensor.dtype()) || is_complex(tensor.dtype())) &&
         trainable_.contains(identity_of(tensor));
}

// How many levels of containers there are, from `value` down.
int Snapshot::measure(const Value& value, int depth, StateOf state_of) {
  if (value.kind() < ValueKind::List) return 0;
  const auto [known, is_new] = heights_.try_emplace(identity_of(value), 0);
  int& height = known->second;
  if (is_new) {
    check_depth(depth);
    int tallest = 0;
    for (const Value& part : parts_of(value, state_of))
      tallest = std::max(tallest, measure(part, depth + 1, state_of));
    height = tallest + 1;
  }
  LITEVM_CHECK_AS(Save, height > 0,
                  "it holds a value that contains itself, which no file can hold");
  check_depth(height);
  return height;
}

std::vector<Value> Snapshot::parts_of(const Value& value, StateOf state_of) {
  if (value.is_list()) return value.as_list().items();
  if (value.is_tuple()) return value.as_tuple().items();
  if (value.is_dict()) {
    std::vector<Value> parts;
    for (const auto& [key, item] : value.as_dict().items()) parts.insert(parts.end(), {key, item});
    return parts;
  }
  const Object& object = value.as_object();
  if (object.saved_state) return {states_[&object] = state_of(value)};
  LITEVM_CHECK_AS(Save,
                  !object.native && object.slots.size() == object.slot_names.size() &&
                      !function_names_.contains(object.class_name + ".__setstate__"),
                  "it holds an object of class {} that has no state to be written",
                  object.class_name);
  return object.slots;
}

// A tensor takes the flag of the one that the file had in its place.
void Snapshot::inherit_requires_grad(const Value& loaded, const Value& current, int depth) {
  if (loaded.kind() != current.kind() || depth > kMaxValueDepth) return;
  if (loaded.is_tensor() && trainable_.contains(identity_of(loaded)))
    trainable_.insert(identity_of(current));
  if (loaded.kind() < ValueKind::List || !compared_.insert(identity_of(current)).second) return;

  const auto compare = [&](const std::vector<Value>& before, const std::vector<Value>& after) {
    for (size_t i = 0; i < std::min(before.size(), after.size()); ++i)
      inherit_requires_grad(before[i], after[i], depth + 1);
  };
  if (loaded.is_list()) compare(loaded.as_list().items(), current.as_list().items());
  if (loaded.is_tuple()) compare(loaded.as_tuple().items(), current.as_tuple().items());
  if (!loaded.is_object()) return;
  if (const Value* current_state = state(current.as_object())) {
    inherit_requires_grad(state_as_loaded(loaded), *current_state, depth + 1);
  } else {
    compare(loaded.as_object().slots, current.as_object().slots);
  }
}

Value state_as_loaded(const Value& object) {
  return object.as_object().saved_state.value_or(Value());
}

size_t StorageTable::key_of(const Ref<Storage>& storage) {
  // Empty ones may share an address, and must stay apart since a model can resize them.
  const void* memory = storage->size() == 0 ? static_cast<void*>(storage.get()) : storage->data();
  const auto [known, is_new] = keys_.try_emplace({memory, storage->size()}, storages_.size());
  if (is_new) storages_.push_back(storage);
  return known->second;
}

std::string container_annotation(const Value& container) {
  const Type type = container.is_list() ? Type(TypeKind::List, {container.as_list().element_type()})
                                        : Type(TypeKind::Dict, {container.as_dict().key_type(),
                                                                container.as_dict().value_type()});
  return without_tuple_names(type).str();
}

}  // namespace litevm
