// Builds register code from a walk over stack code, by running the stack at load instead.
//
// The stack here holds operands, not values, so pushing a register or a constant emits nothing.
// Where paths meet with different operands in one stack position, that position gets a register of
// its own, and each path ends by moving its operand there.
#pragma once

#include <map>
#include <vector>

#include "bytecode/unit.h"

namespace litevm {

class CodeBuilder {
 public:
  // The arguments start on the stack. `loop_heads` marks the positions that are jumped back to.
  CodeBuilder(uint32_t parameter_count, std::vector<bool> loop_heads);

  // Moves on to the stack instruction at `position`. False if control never gets there.
  bool enter(uint32_t position);
  bool is_jumped_to(uint32_t position) const { return waiting_.contains(position); }

  size_t depth() const { return stack_.size(); }
  Operand peek(size_t below_top) const { return stack_[stack_.size() - 1 - below_top]; }
  void push(Operand operand) { stack_.push_back(operand); }
  Operand pop() { return pop(1)[0]; }
  // Deepest first.
  Operands pop(int64_t count);

  Register new_register();
  // Pushes the results.
  void emit(Opcode opcode, Operands inputs, size_t results, uint32_t index = 0);
  // The stack as it is now travels to the stack instruction at `target`.
  void emit_jump(Opcode opcode, Operands inputs, uint32_t target, Registers outputs = {});

  void finish(Function& function);

 private:
  // Its jump, if it has one, is its last instruction and targets a block.
  using Block = std::vector<Instruction>;
  struct Edge {
    uint32_t from;  // A block.
    bool jumps;
    std::vector<Operand> stack;
  };

  Edge leave_block(bool jumps);
  void join(std::vector<Edge>& edges, bool is_loop_head);
  void jump_back(uint32_t target);
  void emit_move(Register to, Operand from);
  Instruction move(Register to, Operand from) const;

  std::vector<bool> loop_heads_;
  std::vector<Block> blocks_{1};
  std::vector<Operand> stack_;
  std::map<uint32_t, std::vector<Edge>> waiting_;  // Forward jumps, by target.
  std::map<uint32_t, Edge> entered_loops_;         // The block and registers of each loop head.
  uint32_t position_ = 0;
  uint32_t parameter_count_;
  uint32_t register_count_;
  size_t carried_ = 0;
  bool is_reachable_ = true;
};

}  // namespace litevm
