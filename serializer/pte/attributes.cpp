#include "serializer/pte/attributes.h"

#include "bytecode/unit.h"
#include "serializer/delegate.h"

namespace litevm::pte {

Attributes::Attributes(DataStore& data)
    : data_(data), root_(Object::make(std::string(kRootClass))) {}

uint32_t Attributes::add(std::string name, Value value) {
  Object& root = root_.as_object();
  LITEVM_CHECK_AS(Load, root.slots.size() < kMaxSlots,
                  "a program may have at most {} buffers and delegates", kMaxSlots);
  root.slot_names.push_back(std::move(name));
  root.slots.push_back(std::move(value));
  return static_cast<uint32_t>(root.slots.size() - 1);
}

uint32_t Attributes::add_buffer(const TensorSpec& spec, Sharing sharing) {
  if (sharing == Sharing::Own || !spec.place) return add(spec.name, data_.initial_state(spec));
  const std::string key = text("{} {} {} {} {}", spec.place->arena, spec.place->begin, spec.dtype,
                               spec.sizes, spec.name);
  const auto found = shared_slots_.find(key);
  if (found != shared_slots_.end()) return found->second;
  return shared_slots_[key] = add(spec.name, data_.initial_state(spec));
}

uint32_t Attributes::add_delegate(const DelegateSpec& spec) {
  auto stored = std::make_shared<StoredDelegate>();
  stored->backend = spec.backend;
  stored->payload = data_.storage(spec.payload);
  stored->compile_specs = spec.compile_specs;
  stored->find_data = [named = data_.all_named()](std::string_view key) {
    const auto found = named->find(key);
    return found == named->end() ? std::nullopt : std::optional(found->second.part.bytes());
  };
  return add(spec.backend, make_delegate_object(std::move(stored)));
}

}  // namespace litevm::pte
