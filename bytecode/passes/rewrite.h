// Inserting and removing instructions without breaking jumps.
#pragma once

#include "bytecode/unit.h"

namespace litevm {

// Calls `emit` once for each instruction, to append whatever should stand in its place. Targets, in
// new instructions too, are old positions; each is moved to the first thing emitted from there on.
inline void rewrite(
    Function& function,
    FunctionRef<void(uint32_t position, Instruction&, std::vector<Instruction>&)> emit) {
  std::vector<Instruction> code;
  code.reserve(function.code.size());
  std::vector<uint32_t> moved_to(function.code.size());
  for (uint32_t i = 0; i < function.code.size(); ++i) {
    moved_to[i] = static_cast<uint32_t>(code.size());
    emit(i, function.code[i], code);
  }
  for (Instruction& instruction : code) {
    if (instruction.info().has_target()) instruction.target = moved_to[instruction.target];
  }
  function.code = std::move(code);
}

// As rewrite(), but in place, since most passes remove only a few.
inline void keep_only(Function& function, const std::vector<bool>& kept) {
  std::vector<Instruction>& code = function.code;
  std::vector<uint32_t> moved_to(code.size());
  uint32_t count = 0;
  for (uint32_t i = 0; i < code.size(); ++i) {
    moved_to[i] = count;
    if (!kept[i]) continue;
    if (count != i) code[count] = std::move(code[i]);
    ++count;
  }
  code.resize(count);
  for (Instruction& instruction : code) {
    if (instruction.info().has_target()) instruction.target = moved_to[instruction.target];
  }
}

}  // namespace litevm
