// Running one instruction at load.
#pragma once

#include <optional>
#include <vector>

#include "bytecode/unit.h"

namespace litevm {

// The results of a structural instruction or a pure call. Nothing if it is neither, or if it
// throws: then the instruction must stay, to throw when and if it is reached.
std::optional<std::vector<Value>> evaluate(Context& context, const Unit& unit,
                                           const Instruction& instruction, KnownArguments inputs);

}  // namespace litevm
