#include "serializer/code_builder.h"

#include <algorithm>

#include "core/budget.h"

namespace litevm {
namespace {

// Every jump copies the stack, which a file could make quadratic. Real stacks are a few deep there.
constexpr size_t kMaxCarriedOperands = size_t{1} << 22;

}  // namespace

CodeBuilder::CodeBuilder(uint32_t parameter_count, std::vector<bool> loop_heads)
    : loop_heads_(std::move(loop_heads)),
      parameter_count_(parameter_count),
      register_count_(parameter_count) {
  for (Register r = 0; r < parameter_count; ++r) push(Operand::in_register(r));
}

bool CodeBuilder::enter(uint32_t position) {
  position_ = position;
  if (!is_jumped_to(position) && !(is_reachable_ && loop_heads_[position])) return is_reachable_;
  std::vector<Edge> edges = std::move(waiting_[position]);
  waiting_.erase(position);
  if (is_reachable_) edges.push_back(leave_block(false));
  join(edges, loop_heads_[position]);
  if (loop_heads_[position]) entered_loops_.emplace(position, leave_block(false));
  is_reachable_ = true;
  return true;
}

CodeBuilder::Edge CodeBuilder::leave_block(bool jumps) {
  carried_ += stack_.size();
  LITEVM_CHECK_AS(Load, carried_ <= kMaxCarriedOperands,
                  "too many values stay on the stack across jumps");
  return {static_cast<uint32_t>(blocks_.size() - 1), jumps, stack_};
}

void CodeBuilder::join(std::vector<Edge>& edges, bool is_loop_head) {
  // The jumps are set aside, since the moves must come before them.
  std::vector<Instruction> jumps;
  for (const Edge& edge : edges) {
    LITEVM_CHECK_AS(Load, edge.stack.size() == edges.front().stack.size(),
                    "paths meet with {} and {} values on the stack", edge.stack.size(),
                    edges.front().stack.size());
    if (!edge.jumps) continue;
    jumps.push_back(std::move(blocks_[edge.from].back()));
    blocks_[edge.from].pop_back();
  }

  stack_ = edges.front().stack;
  for (size_t i = 0; i < stack_.size(); ++i) {
    const auto agrees = [&](const Edge& edge) { return edge.stack[i] == stack_[i]; };
    if (!is_loop_head && std::all_of(edges.begin(), edges.end(), agrees)) continue;
    const Register merged = new_register();
    for (const Edge& edge : edges) blocks_[edge.from].push_back(move(merged, edge.stack[i]));
    stack_[i] = Operand::in_register(merged);
  }

  auto jump = jumps.begin();
  for (const Edge& edge : edges) {
    if (!edge.jumps) continue;
    jump->target = static_cast<uint32_t>(blocks_.size());
    blocks_[edge.from].push_back(std::move(*jump++));
  }
  blocks_.emplace_back();
}

Operands CodeBuilder::pop(int64_t count) {
  LITEVM_CHECK_AS(Load, count >= 0 && count <= std::ssize(stack_),
                  "it takes {} value(s) from a stack of {}", count, stack_.size());
  Operands operands(stack_.end() - count, stack_.end());
  stack_.resize(stack_.size() - count);
  return operands;
}

Register CodeBuilder::new_register() {
  LITEVM_CHECK_AS(Load, register_count_ < kMaxRegisters, "a function may have at most {} values",
                  kMaxRegisters);
  return register_count_++;
}

Instruction CodeBuilder::move(Register to, Operand from) const {
  return {.opcode = Opcode::Move, .outputs = {to}, .inputs = {from}, .origin = position_};
}

void CodeBuilder::emit_move(Register to, Operand from) {
  blocks_.back().push_back(move(to, from));
}

void CodeBuilder::emit(Opcode opcode, Operands inputs, size_t results, uint32_t index) {
  Budget::charge(sizeof(Instruction) + (inputs.size() + results) * sizeof(Operand));
  Instruction instruction{
      .opcode = opcode, .inputs = std::move(inputs), .index = index, .origin = position_};
  for (size_t i = 0; i < results; ++i) {
    instruction.outputs.push_back(new_register());
    push(Operand::in_register(instruction.outputs.back()));
  }
  is_reachable_ = instruction.info().falls_through();
  blocks_.back().push_back(std::move(instruction));
}

void CodeBuilder::emit_jump(Opcode opcode, Operands inputs, uint32_t target, Registers outputs) {
  if (target <= position_) {
    LITEVM_CHECK_AS(Load, opcode == Opcode::Jump, "a conditional jump goes backwards");
    jump_back(target);
  } else {
    emit(opcode, std::move(inputs), 0);
    blocks_.back().back().outputs = std::move(outputs);
    waiting_[target].push_back(leave_block(true));
  }
  blocks_.emplace_back();
}

void CodeBuilder::jump_back(uint32_t target) {
  const auto loop = entered_loops_.find(target);
  LITEVM_CHECK_AS(Load, loop != entered_loops_.end(),
                  "it jumps back to code that was never entered");
  const std::vector<Operand>& registers = loop->second.stack;
  std::vector<Operand> values = leave_block(true).stack;
  LITEVM_CHECK_AS(Load, values.size() == registers.size(),
                  "a loop starts with {} values on the stack and repeats with {}", registers.size(),
                  values.size());

  // The moves happen all at once, as in `a, b = b, a`, so save what an earlier one would overwrite.
  // A loop head's registers are consecutive.
  for (size_t i = 0; i < values.size(); ++i) {
    if (values[i].is_constant()) continue;
    const size_t source = values[i].index() - registers[0].index();
    if (source >= i || values[source] == registers[source]) continue;
    const Register saved = new_register();
    emit_move(saved, std::exchange(values[i], Operand::in_register(saved)));
  }
  for (size_t i = 0; i < values.size(); ++i) {
    if (values[i] != registers[i]) emit_move(registers[i].index(), values[i]);
  }
  emit(Opcode::Jump, {}, 0);
  blocks_.back().back().target = loop->second.from;
}

void CodeBuilder::finish(Function& function) {
  LITEVM_CHECK_AS(Load, !is_reachable_, "it runs off the end of its code");
  std::vector<uint32_t> starts;
  function.code.clear();
  size_t length = 0;
  for (const Block& block : blocks_) length += block.size();
  function.code.reserve(length);
  for (Block& block : blocks_) {
    starts.push_back(static_cast<uint32_t>(function.code.size()));
    std::move(block.begin(), block.end(), std::back_inserter(function.code));
  }
  for (Instruction& instruction : function.code) {
    if (instruction.info().has_target()) instruction.target = starts[instruction.target];
  }
  function.parameter_count = parameter_count_;
  function.register_count = register_count_;
}

}  // namespace litevm
