// A function's basic blocks, and which registers are live between them.
#pragma once

#include <vector>

#include "bytecode/unit.h"

namespace litevm {

struct BasicBlock {
  uint32_t begin = 0;
  uint32_t end = 0;
  SmallVector<uint32_t, 2> predecessors;
  // Registers that some path from here reads before writing. One that only passes through a run of
  // whole statements, from end to end, is listed just once for them: in the first block's live_in.
  // Scripted code fetches all its layers first, so the lists would otherwise grow quadratically.
  SmallVector<Register, 4> live_in;
  SmallVector<Register, 4> live_out;
};

// The first block is the entry. Targets and registers must already be known to be in range.
// Throws ErrorKind::Load if too many values stay alive across too many branches.
std::vector<BasicBlock> analyze_flow(const Function& function);
bool is_within_flow_limit(const Function& function);

// The instructions that control can reach, going no further than any for which `passes` is false.
std::vector<bool> reachable_instructions(const Function& function,
                                         FunctionRef<bool(const Instruction&)> passes);
std::vector<bool> reachable_instructions(const Function& function);

// How many times each register is written. A parameter counts as one write. In verified code, a
// register written once is written before every read of it.
std::vector<uint32_t> count_definitions(const Function& function);

}  // namespace litevm
