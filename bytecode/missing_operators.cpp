#include "bytecode/missing_operators.h"

#include <set>

#include "bytecode/flow_graph.h"

namespace litevm {
namespace {

bool is_missing(const Unit& unit, const Instruction& instruction) {
  return instruction.info().index == OpcodeInfo::Index::Operator &&
         unit.operators[instruction.index].resolved == nullptr;
}

bool reaches(const Function& function, const std::vector<bool>& reached, Opcode opcode) {
  for (size_t i = 0; i < function.code.size(); ++i) {
    if (reached[i] && function.code[i].opcode == opcode) return true;
  }
  return false;
}

}  // namespace

void require_operators(const Unit& unit) {
  std::set<std::string> missing;
  for (const Function& function : unit.functions) {
    if (!unit.is_method(function)) continue;
    const auto is_present = [&](const Instruction& each) { return !is_missing(unit, each); };
    if (reaches(function, reachable_instructions(function, is_present), Opcode::Return)) continue;
    const std::vector<bool> reached = reachable_instructions(function);
    const bool is_cut_short = reaches(function, reached, Opcode::Unavailable);
    if (!is_cut_short && !reaches(function, reached, Opcode::Return)) continue;

    for (size_t i = 0; i < function.code.size(); ++i) {
      if (reached[i] && is_missing(unit, function.code[i])) {
        missing.insert(unit.operators[function.code[i].index].name);
      }
    }
    for (const uint32_t index : function.undecoded_operators)
      missing.insert(unit.operators[index].name);
  }

  std::string names;
  for (const std::string& name : missing) names += names.empty() ? name : ", " + name;
  LITEVM_CHECK_AS(Load, missing.empty(), "the model needs {} operator(s) that this build lacks: {}",
                  missing.size(), names);
}

}  // namespace litevm
