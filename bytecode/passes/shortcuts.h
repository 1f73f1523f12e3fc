// Offers each operator that has a ShortcutHook the arguments of its calls that never change.
//
// A call that gets a Shortcut stays a Call. It names a new entry of Unit::operators, which has the
// same name and operator, so nothing but the interpreter need know.
#pragma once

#include <map>
#include <string>

#include "bytecode/passes/mutation.h"

namespace litevm {

// Positions in Unit::operators, by key_of(). Equal calls share a Shortcut, and so its weights.
using ShortcutIndices = std::map<std::string, uint32_t>;

void add_shortcuts(Context& context, Unit& unit, Function& function, const MutableState& state,
                   ShortcutIndices& indices);

}  // namespace litevm
