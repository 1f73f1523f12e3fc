// Removes what folding leaves behind.
#pragma once

#include "bytecode/unit.h"

namespace litevm {

// Drops unreachable code, jumps to the next instruction and unread results, then renumbers the
// registers. A call stays even if nothing reads its result, because it may throw.
void remove_dead_code(Function& function);

// Lets go of the constants that no instruction reads, such as the inputs of a folded computation.
void remove_unused_constants(Unit& unit);

}  // namespace litevm
