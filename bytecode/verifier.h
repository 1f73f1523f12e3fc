// Proves at load what the interpreter then takes for granted: every index is in range, every call
// fits its schema, no register is read before it is written, and control cannot run off the end.
#pragma once

#include "bytecode/unit.h"

namespace litevm {

// Throws ErrorKind::Load, naming the function and the instruction.
void verify(const Unit& unit);

// These hold code to the Budget's limits. They are for the code as it was loaded, since the passes
// add to it.
void check_instruction_count(uint64_t count);
void check_code_size(const Unit& unit);

}  // namespace litevm
