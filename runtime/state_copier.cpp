#include "runtime/state_copier.h"

#include "core/value_walk.h"

namespace litevm {

Value StateCopier::copy(const Value& value, int depth) {
  const void* identity = identity_of(value);
  if (identity == nullptr) return value;
  if (const auto found = copies_.find(identity); found != copies_.end()) return found->second;
  if (state_.is_stable(value)) return value;
  LITEVM_CHECK_AS(Load, depth < kMaxValueDepth, "the model's values are nested more than {} deep",
                  kMaxValueDepth);

  if (value.is_tensor()) return copies_[identity] = copy_tensor(value.as_tensor());
  if (value.is_tuple()) {
    Value tuple =
        Value::tuple(copy_all(value.as_tuple().items(), depth), value.as_tuple().named_type());
    // A list inside it may hold the tuple itself, which has then been copied already.
    return copies_.try_emplace(identity, std::move(tuple)).first->second;
  }
  // These are remembered before they are filled, since they may contain themselves.
  Value& result = copies_[identity];
  if (value.is_list()) {
    result = Value::list(value.as_list().element_type());
    result.as_list().items() = copy_all(value.as_list().items(), depth);
  } else if (value.is_dict()) {
    result = Value::dict(value.as_dict().key_type(), value.as_dict().value_type());
    for (const auto& [key, item] : value.as_dict().items()) {
      result.as_dict().set(copy(key, depth + 1), copy(item, depth + 1));
    }
  } else {
    const Object& original = value.as_object();
    result = Object::make(original.class_name);
    result.as_object().slot_names = original.slot_names;
    result.as_object().native = original.native;
    result.as_object().saved_state = original.saved_state;
    result.as_object().slots = copy_all(original.slots, depth);
  }
  return result;
}

Tensor StateCopier::copy_tensor(const Tensor& tensor) {
  const TensorImpl& original = TensorImpl::of(tensor);
  Value& sharer = copies_[original.storage.get()];
  Ref<Storage> storage;
  if (sharer.is_tensor()) {
    storage = TensorImpl::of(sharer.as_tensor()).storage;
  } else {
    storage = context_.allocate(original.storage->size(), Lifetime::Program);
    std::copy_n(original.storage->data(), storage->size(), storage->data());
  }
  Tensor result =
      TensorImpl::make(storage, original.dtype, original.shape, original.strides, original.offset);
  TensorImpl::of(result).quantization = original.quantization;
  TensorImpl::of(result).nested_lengths = original.nested_lengths;
  sharer = result;
  return result;
}

std::vector<Value> StateCopier::copy_all(const std::vector<Value>& values, int depth) {
  std::vector<Value> result;
  result.reserve(values.size());
  for (const Value& value : values) result.push_back(copy(value, depth + 1));
  return result;
}

}  // namespace litevm
