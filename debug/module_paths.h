// Tells which submodule a value belongs to, by looking for it among the modules' attributes. This
// is how an operator is placed in a model that has no debug records: its weights give it away.
#pragma once

#include <litevm/value.h>

#include <span>
#include <string>
#include <unordered_map>

namespace litevm {

class ModulePaths {
 public:
  explicit ModulePaths(const Value& root);

  bool knows(const Value& module) const;
  // The path of a submodule, such as "features.0". Empty for the root, or an unknown object.
  std::string path_of(const Value& module) const;
  // The path of the submodule that holds one of these values, or a tensor that one is a view of.
  std::string owner_of(std::span<const Value> values) const;

 private:
  void add(const Value& module, const std::string& path, int depth);

  // The values are kept, so that no other can come to have the same address.
  struct Place {
    Value value;
    std::string path;
  };
  std::unordered_map<const void*, Place> places_;  // By identity, and a tensor's by storage too.
};

// "a" and "b.c" make "a.b.c". Either may be empty.
inline std::string join_paths(const std::string& outer, const std::string& inner) {
  return outer.empty() || inner.empty() ? outer + inner : outer + "." + inner;
}

}  // namespace litevm
