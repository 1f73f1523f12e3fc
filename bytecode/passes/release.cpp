#include "bytecode/passes/release.h"

#include <algorithm>

#include "bytecode/flow_graph.h"
#include "bytecode/passes/effects.h"
#include "bytecode/passes/rewrite.h"

namespace litevm {
namespace {

// The registers that may hold something worth an instruction to free.
std::vector<bool> find_heavy_registers(const Unit& unit, const Function& function) {
  std::vector<bool> heavy(function.register_count);
  std::fill_n(heavy.begin(), function.parameter_count, true);
  std::vector<SmallVector<Register, 2>> copied_to(function.register_count);
  for (const Instruction& instruction : function.code) {
    if (instruction.opcode == Opcode::Loop || instruction.opcode == Opcode::IsInstance) continue;
    if (instruction.opcode == Opcode::Move) {
      const Operand source = instruction.inputs[0];
      if (source.is_register()) copied_to[source.index()].push_back(instruction.outputs[0]);
      continue;
    }
    const Operator* callee = unit.callee(instruction);
    for (size_t i = 0; i < instruction.outputs.size(); ++i) {
      if (callee == nullptr || can_be_mutable(callee->schema().results[i].type))
        heavy[instruction.outputs[i]] = true;
    }
  }

  std::vector<Register> pending;
  for (Register r = 0; r < function.register_count; ++r) {
    if (heavy[r]) pending.push_back(r);
  }
  while (!pending.empty()) {
    const Register source = pending.back();
    pending.pop_back();
    for (const Register copy : copied_to[source]) {
      if (!heavy[copy]) pending.push_back(copy);
      heavy[copy] = true;
    }
  }
  return heavy;
}

class Releaser {
 public:
  Releaser(const Unit& unit, Function& function, LastUse last_use)
      : function_(function),
        last_use_(last_use),
        blocks_(analyze_flow(function)),
        heavy_(find_heavy_registers(unit, function)),
        live_(function.register_count),
        reads_(function.register_count),
        before_(function.code.size()),
        after_(function.code.size()) {}

  void run() {
    for (const BasicBlock& block : blocks_) {
      // The frame is about to go anyway.
      if (function_.code[block.end - 1].opcode == Opcode::Raise) continue;
      for (const Register r : block.live_out) live_[r] = true;
      for (uint32_t i = block.end; i-- > block.begin;) step_back(i);
      release_on_entry(block);
    }
    rewrite(function_, [&](uint32_t i, Instruction& instruction, std::vector<Instruction>& code) {
      const auto release = [&, origin = instruction.origin](const Registers& dead) {
        if (!dead.empty())
          code.push_back({.opcode = Opcode::Release, .outputs = dead, .origin = origin});
      };
      release(before_[i]);
      code.push_back(std::move(instruction));
      release(after_[i]);
    });
  }

 private:
  void step_back(uint32_t i) {
    Instruction& instruction = function_.code[i];
    const bool goes_straight_on = instruction.info().flow == OpcodeInfo::Flow::Next;
    for (const Operand input : instruction.inputs) {
      if (input.is_register()) ++reads_[input.index()];
    }
    for (Operand& input : instruction.inputs) {
      if (input.is_constant()) continue;
      const Register r = input.index();
      const uint32_t reads = std::exchange(reads_[r], 0);
      if (reads == 0 || live_[r] || !heavy_[r] || !goes_straight_on) continue;
      // A register that is read twice here cannot be handed to either reader.
      if (last_use_ == LastUse::HandOver && reads == 1) {
        input = input.as_last_use();
      } else {
        after_[i].push_back(r);
      }
    }
    for (const Register output : instruction.outputs) {
      if (!live_[output] && heavy_[output] && goes_straight_on) after_[i].push_back(output);
      live_[output] = false;
    }
    for (const Operand input : instruction.inputs) {
      if (input.is_register()) live_[input.index()] = true;
    }
  }

  // Frees what only the other side of a branch needed.
  void release_on_entry(const BasicBlock& block) {
    Registers& dead = before_[block.begin];
    for (const Register r : block.live_in) live_[r] = true;
    for (const uint32_t predecessor : block.predecessors) {
      for (const Register r : blocks_[predecessor].live_out) {
        if (!live_[r] && heavy_[r]) dead.push_back(r);
        live_[r] = live_[r] || heavy_[r];
      }
    }
    for (const Register r : dead) live_[r] = false;
    for (const Register r : block.live_in) live_[r] = false;
  }

  Function& function_;
  LastUse last_use_;
  std::vector<BasicBlock> blocks_;
  std::vector<bool> heavy_;
  std::vector<bool> live_;
  std::vector<uint32_t> reads_;
  std::vector<Registers> before_;
  std::vector<Registers> after_;
};

}  // namespace

void release_dead_values(const Unit& unit, Function& function, LastUse last_use) {
  Releaser(unit, function, last_use).run();
}

}  // namespace litevm
