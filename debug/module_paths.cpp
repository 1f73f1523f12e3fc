#include "debug/module_paths.h"

#include "core/budget.h"
#include "core/object.h"
#include "core/tensor_impl.h"
#include "core/value_walk.h"

namespace litevm {
namespace {

constexpr size_t kLongestPath = 1024;

bool is_submodule(const Value& value) {
  return value.is_object() && value.as_object().native == nullptr;
}

}  // namespace

ModulePaths::ModulePaths(const Value& root) {
  add(root, "", 0);
}

void ModulePaths::add(const Value& module, const std::string& path, int depth) {
  if (depth > kMaxValueDepth || path.size() > kLongestPath) return;
  if (!places_.try_emplace(identity_of(module), Place{module, path}).second) return;
  // Each of many modules may hold the same long list.
  Budget::check_time();
  const Object& object = module.as_object();
  for (size_t i = 0; i < object.slots.size(); ++i) {
    if (!is_submodule(object.slots[i])) continue;
    add(object.slots[i], join_paths(path, i < object.slot_names.size() ? object.slot_names[i] : ""),
        depth + 1);
  }
  walk(object.slots, Objects::Skip, [&](const Value& part) {
    if (part.is_tensor()) places_.try_emplace(&storage_of(part.as_tensor()), Place{part, path});
    if (part.is_tensor() || part.is_object())
      places_.try_emplace(identity_of(part), Place{part, path});
  });
}

bool ModulePaths::knows(const Value& module) const {
  return places_.contains(identity_of(module));
}

std::string ModulePaths::path_of(const Value& module) const {
  const auto found = places_.find(identity_of(module));
  return found == places_.end() ? "" : found->second.path;
}

std::string ModulePaths::owner_of(std::span<const Value> values) const {
  // The first argument is usually the activation, which may be some other module's stored state.
  for (size_t i = values.size(); i-- > 0;) {
    std::string owner;
    walk(values[i], Objects::Skip, [&](const Value& part) {
      auto found = places_.find(identity_of(part));
      if (found == places_.end() && part.is_tensor())
        found = places_.find(&storage_of(part.as_tensor()));
      if (found != places_.end() && owner.empty()) owner = found->second.path;
    });
    if (!owner.empty()) return owner;
  }
  return "";
}

}  // namespace litevm
