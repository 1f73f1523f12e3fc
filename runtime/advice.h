// The two commonest mistakes with a method's inputs, which an operator's own error only hints at.
#pragma once

#include <litevm/error.h>
#include <litevm/value.h>

#include <optional>
#include <span>

namespace litevm {

// Holds no argument, so that the call may still take their memory.
class InputAdvice {
 public:
  explicit InputAdvice(std::span<const Value> arguments);

  // `error`, with a sentence more in its report if one of those looks like the cause.
  Error add_to(const Error& error) const;

 private:
  std::optional<size_t> float64_;
  std::optional<size_t> channels_last_;
};

}  // namespace litevm
