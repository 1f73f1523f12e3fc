// Tells when two calls do the same, so that they can share whatever is prepared for them.
#pragma once

#include <string>

#include "bytecode/instruction.h"
#include "core/hooks.h"

namespace litevm {

// Equal for calls of one operator whose known arguments are equal, or are views of the same memory.
std::string key_of(const Instruction& call, KnownArguments arguments);

}  // namespace litevm
