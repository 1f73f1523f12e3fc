// Proves at load what the interpreter then takes for granted: every index is in range, every call
// fits its schema, no register is read before it is written, and control cannot run off the end.
#pragma once

#include "bytecode/unit.h"

namespace litevm {

// Throws ErrorKind::Load, naming the function and the instruction.
void verify(const Unit& unit);

}  // namespace litevm
