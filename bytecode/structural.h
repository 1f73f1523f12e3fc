// What the instructions that build and take apart containers do. The interpreter runs them, and
// constant folding runs the same code.
#pragma once

#include <span>

#include "bytecode/unit.h"

namespace litevm {

constexpr bool is_structural(Opcode opcode) {
  return opcode >= Opcode::MakeList && opcode <= Opcode::IsInstance;
}

// `results` has room for the instruction's outputs.
void run_structural(const Unit& unit, const Instruction& instruction, Arguments inputs,
                    Value* results);

}  // namespace litevm
