#include "bytecode/passes/evaluate.h"

#include "bytecode/passes/effects.h"
#include "bytecode/structural.h"

namespace litevm {

std::optional<std::vector<Value>> evaluate(Context& context, const Unit& unit,
                                           const Instruction& instruction, KnownArguments inputs) {
  std::vector<Value> results(instruction.outputs.size());
  try {
    if (is_structural(instruction.opcode) && instruction.opcode != Opcode::MakeObject) {
      run_structural(unit, instruction, Arguments(inputs), results.data());
    } else if (instruction.opcode == Opcode::Call && CallEffects(unit, instruction).is_pure()) {
      unit.callee(instruction)->invoke(context, Arguments(inputs), results.data());
    } else {
      return std::nullopt;
    }
  } catch (const std::exception&) {
    context.check_deadline();
    return std::nullopt;
  }
  return results;
}

}  // namespace litevm
