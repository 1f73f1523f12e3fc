#include "core/value_walk.h"

#include <unordered_set>

#include "core/object.h"
#include "core/tensor_impl.h"

namespace litevm {

const void* identity_of(const Value& value) {
  switch (value.kind()) {
    case ValueKind::Tensor: return &TensorImpl::of(value.as_tensor());
    case ValueKind::List: return &value.as_list();
    case ValueKind::Tuple: return &value.as_tuple();
    case ValueKind::Dict: return &value.as_dict();
    case ValueKind::Object: return &value.as_object();
    default: return nullptr;
  }
}

void for_each_item(const Value& value, FunctionRef<void(const Value&)> visit) {
  if (value.is_dict()) {
    for (const auto& [key, item] : value.as_dict().items()) {
      visit(key);
      visit(item);
    }
  } else if (value.is_list() || value.is_tuple()) {
    for (const Value& item : value.is_list() ? value.as_list().items() : value.as_tuple().items())
      visit(item);
  }
}

void for_each_part(const Value& value, FunctionRef<void(const Value&)> visit) {
  if (!value.is_object()) return for_each_item(value, visit);
  const Object& object = value.as_object();
  for (const Value& slot : object.slots) visit(slot);
  if (object.saved_state) visit(*object.saved_state);
}

void walk(std::span<const Value> roots, Objects objects, FunctionRef<void(const Value&)> visit) {
  std::vector<Value> pending;
  std::unordered_set<const void*> seen;
  const auto reach = [&](const Value& value) {
    if (value.kind() < ValueKind::List) {
      visit(value);
    } else if (seen.insert(identity_of(value)).second) {
      pending.push_back(value);
    }
  };

  for (const Value& root : roots) reach(root);
  while (!pending.empty()) {
    const Value container = std::move(pending.back());
    pending.pop_back();
    visit(container);
    if (objects == Objects::Enter || !container.is_object()) for_each_part(container, reach);
  }
}

}  // namespace litevm
