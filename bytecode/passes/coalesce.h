// Removes the moves that carry values round loops and out of their branches, by giving both sides
// of a move one register wherever they are never needed at once. `total = total + i` is then one
// instruction.
//
// It must be the last pass: the others count on most registers being written only once.
#pragma once

#include "bytecode/unit.h"

namespace litevm {

// Leaves a function that has no loop as it is.
void coalesce_registers(const Unit& unit, Function& function);

}  // namespace litevm
