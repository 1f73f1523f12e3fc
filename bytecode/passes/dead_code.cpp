#include "bytecode/passes/dead_code.h"

#include "bytecode/flow_graph.h"
#include "bytecode/passes/rewrite.h"

namespace litevm {
namespace {

constexpr uint32_t kUnassigned = UINT32_MAX;

bool cannot_fail(Opcode opcode) {
  return opcode == Opcode::Move || opcode == Opcode::MakeList || opcode == Opcode::MakeTuple ||
         opcode == Opcode::IsInstance;
}

void renumber_registers(Function& function) {
  std::vector<Register> numbers(function.register_count, kUnassigned);
  Register next = 0;
  const auto renumber = [&](Register old) {
    if (numbers[old] == kUnassigned) numbers[old] = next++;
    return numbers[old];
  };
  for (Register r = 0; r < function.parameter_count; ++r) renumber(r);
  for (Instruction& instruction : function.code) {
    for (Operand& input : instruction.inputs) {
      if (input.is_register()) input = input.renamed(renumber(input.index()));
    }
    for (Register& output : instruction.outputs) output = renumber(output);
  }
  function.register_count = next;
}

}  // namespace

void remove_dead_code(Function& function) {
  const std::vector<Instruction>& code = function.code;
  std::vector<bool> kept = reachable_instructions(function);
  std::vector<uint32_t> reads(function.register_count);
  for (size_t i = 0; i < code.size(); ++i) {
    for (const Operand input : code[i].inputs) {
      if (kept[i] && input.is_register()) ++reads[input.index()];
    }
  }

  // Backwards, so that one sweep removes a whole chain.
  size_t next_kept = code.size();
  for (size_t i = code.size(); i-- > 0;) {
    if (!kept[i]) continue;
    const Instruction& instruction = code[i];
    const bool is_unread = cannot_fail(instruction.opcode) && reads[instruction.outputs[0]] == 0;
    const bool goes_nowhere = instruction.opcode == Opcode::Jump && i < instruction.target &&
                              instruction.target <= next_kept;
    if (!is_unread && !goes_nowhere) {
      next_kept = i;
      continue;
    }
    kept[i] = false;
    for (const Operand input : instruction.inputs) {
      if (input.is_register()) --reads[input.index()];
    }
  }
  keep_only(function, kept);
  renumber_registers(function);
}

void remove_unused_constants(Unit& unit) {
  std::vector<Value> old = std::exchange(unit.constants, {});
  std::vector<std::optional<Operand>> moved(old.size());
  for (Function& function : unit.functions) {
    for (Instruction& instruction : function.code) {
      for (Operand& input : instruction.inputs) {
        if (input.is_register()) continue;
        std::optional<Operand>& place = moved[input.index()];
        if (!place) place = unit.add_constant(std::move(old[input.index()]));
        input = *place;
      }
    }
  }
}

}  // namespace litevm
