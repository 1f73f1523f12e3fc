// Gives a Module its own copy of whatever its calls may change, and shares the rest with the
// Program.
#pragma once

#include <litevm/value.h>

#include <unordered_map>

#include "bytecode/passes/mutation.h"

namespace litevm {

// Values that shared memory, or were the same value, still are after one copier has copied them.
class StateCopier {
 public:
  StateCopier(const Context& context, const MutableState& state)
      : context_(context), state_(state) {}

  Value copy(const Value& value, int depth = 0);

 private:
  Tensor copy_tensor(const Tensor& tensor);
  std::vector<Value> copy_all(const std::vector<Value>& values, int depth);

  const Context& context_;
  const MutableState& state_;
  // By identity. A storage's entry is a tensor in its copy.
  std::unordered_map<const void*, Value> copies_;
};

}  // namespace litevm
