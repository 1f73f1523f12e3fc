// A part of a model that only some backend can run, as an attribute of the model.
//
// A Program holds what the file has for it. Each Module swaps that for an instance that the backend
// has made ready, since those may keep state between calls.
#pragma once

#include <litevm/delegate.h>

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "core/object.h"
#include "core/storage.h"

namespace litevm {

struct StoredDelegate final : NativeState {
  using Bytes = std::span<const std::byte>;

  std::string backend;
  Ref<Storage> payload;  // Null in a .ptl.
  std::vector<std::pair<std::string, std::string>> compile_specs;
  // What the program or its .ptd files hold under a name. The bytes live as long as this does.
  std::function<std::optional<Bytes>(std::string_view key)> find_data;
  // What a .ptl has in place of those three.
  Value processed;
  Value method_specs;
};

struct RunningDelegate : NativeState {
  explicit RunningDelegate(std::string backend) : backend(std::move(backend)) {}

  // A .pte does not say how many of a call's arguments are outputs. It passes its inputs and then
  // its outputs, and the results take the place of as many of the last ones.
  virtual std::vector<Value> execute(const DelegateCall& call) const = 0;

  std::string backend;
};

inline Value make_delegate_object(std::shared_ptr<const StoredDelegate> stored) {
  Value value = Object::make("litevm.Delegate");
  value.as_object().native = std::move(stored);
  // A native object with no slots would be shared by every Module.
  value.as_object().slots.emplace_back();
  return value;
}

}  // namespace litevm
