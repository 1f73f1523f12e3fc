// Values as TorchScript's str() and format() show them, which is not quite as Python does.
#pragma once

#include <litevm/value.h>

#include <string>

namespace litevm {

// Operators that build strings refuse to pass this, so that a loop cannot exhaust memory.
constexpr size_t kLongestString = size_t{1} << 26;

// A tensor shows only its dtype and shape.
void append_printed(std::string& out, const Value& value);

}  // namespace litevm
