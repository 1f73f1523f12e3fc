// Reads a pickle into Values. It calls nothing that a file names: a global is either one of a fixed
// list of constructors or the name of a TorchScript class.
#pragma once

#include <litevm/value.h>

#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "core/function_ref.h"
#include "core/storage.h"

namespace litevm {

// Each is borrowed, and must outlive this.
struct PickleHooks {
  // The storage with this key. The same key must give the same storage.
  std::optional<FunctionRef<Ref<Storage>(const std::string& key)>> storage;
  // Gives a new object its state.
  std::optional<FunctionRef<void(const Value& object, Value state)>> build;
  // Optional. Told of each tensor that has requires_grad, which a Tensor does not record.
  std::optional<FunctionRef<void(const Tensor&)>> trainable;
  // Optional. May give something cheaper to stand for a tuple of three.
  std::optional<FunctionRef<std::optional<Value>(std::span<const Value, 3>)>> abridge;
};

// A pickle that needs a hook which is not set is refused.
Value unpickle(std::string_view bytes, const PickleHooks& hooks = {});

// A string that is about to be copied. A pickle can name a long one any number of times, for two
// bytes each.
const std::string& charged_text(const Value& value);

}  // namespace litevm
