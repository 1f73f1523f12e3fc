#include "runtime/module_tree.h"

#include <unordered_set>

#include "core/budget.h"
#include "core/object.h"
#include "core/tensor_impl.h"
#include "core/value_walk.h"
#include "serializer/zip_model.h"

namespace litevm {
namespace {

using Seen = std::unordered_set<const void*>;

// Does not enter the containers in `entered`, and adds the others to it.
size_t count_weight_bytes(std::vector<Value> pending, Seen& entered) {
  Seen storages;
  size_t bytes = 0;
  while (!pending.empty()) {
    const Value value = std::move(pending.back());
    pending.pop_back();
    if (value.is_tensor() && storages.insert(&storage_of(value.as_tensor())).second)
      bytes += storage_of(value.as_tensor()).size();
    if (value.kind() < ValueKind::List || !entered.insert(identity_of(value)).second) continue;
    for_each_part(value, [&](const Value& part) { pending.push_back(part); });
  }
  return bytes;
}

bool is_submodule(const Value& value) {
  return value.is_object() && value.as_object().native == nullptr &&
         !is_custom_class(value.as_object().class_name);
}

struct ModuleTree {
  void add(const Value& value, const std::string& path, size_t depth) {
    const Object& module = value.as_object();
    if (depth > kMaxValueDepth || !listed.insert(&module).second) return;
    Budget::charge(path.size() + module.class_name.size());
    std::vector<Value> own;
    for_each_part(value, [&](const Value& part) {
      if (!is_submodule(part)) own.push_back(part);
    });
    modules.push_back({path, std::string(last_component(module.class_name)), depth,
                       count_weight_bytes(std::move(own), entered)});
    for (size_t i = 0; i < module.slot_names.size(); ++i) {
      if (!is_submodule(module.slots[i])) continue;
      std::string inner = path;
      add_to_list(inner, module.slot_names[i], ".");
      add(module.slots[i], inner, depth + 1);
    }
  }

  std::vector<SubmoduleInfo> modules;
  Seen listed;
  Seen entered;
};

}  // namespace

size_t count_weight_bytes(std::span<const Value> values) {
  Seen entered;
  return count_weight_bytes({values.begin(), values.end()}, entered);
}

std::vector<SubmoduleInfo> list_modules(const Value& root) {
  ModuleTree tree;
  tree.add(root, "", 0);
  return std::move(tree.modules);
}

}  // namespace litevm
