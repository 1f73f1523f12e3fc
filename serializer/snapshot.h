// A model as it is to be written: a file's code, with attribute values that may be newer.
#pragma once

#include <unordered_map>
#include <unordered_set>

#include "core/function_ref.h"
#include "core/object.h"
#include "serializer/model_file.h"

namespace litevm {

// Once one is made, its values are known to be free of cycles and shallow enough to recurse into.
class Snapshot {
 public:
  // The state to write for an object under the root that has a saved_state.
  using StateOf = FunctionRef<Value(const Value& object)>;

  // `file` must outlive the snapshot.
  Snapshot(const ModelFile& file, Value root, StateOf state_of);

  const ModelFile& file() const { return file_; }
  const Value& root() const { return root_; }
  // Null for an object that is written as its attributes.
  const Value* state(const Object& object) const;
  bool requires_grad(const Tensor& tensor) const;

 private:
  int measure(const Value& value, int depth, StateOf state_of);
  std::vector<Value> parts_of(const Value& value, StateOf state_of);
  void inherit_requires_grad(const Value& loaded, const Value& current, int depth);

  const ModelFile& file_;
  Value root_;
  std::unordered_set<std::string> function_names_;
  std::unordered_map<const Object*, Value> states_;
  std::unordered_map<const void*, int> heights_;  // 0 while a value is being measured.
  std::unordered_set<const void*> trainable_;
  std::unordered_set<const void*> compared_;
};

// The state that an object's file gave it.
Value state_as_loaded(const Value& object);

// The storages to write, each piece of memory once. A storage's key is its index.
class StorageTable {
 public:
  size_t key_of(const Ref<Storage>& storage);
  const std::vector<Ref<Storage>>& storages() const { return storages_; }

 private:
  std::vector<Ref<Storage>> storages_;
  std::map<std::pair<const void*, size_t>, size_t> keys_;
};

// The annotation of a list or dict, in a form that PyTorch reads without the model's source.
std::string container_annotation(const Value& container);

}  // namespace litevm
