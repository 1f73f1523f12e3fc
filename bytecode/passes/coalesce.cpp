#include "bytecode/passes/coalesce.h"

#include <algorithm>
#include <map>
#include <numeric>

#include "bytecode/flow_graph.h"
#include "bytecode/passes/dead_code.h"
#include "bytecode/passes/rewrite.h"

namespace litevm {
namespace {

// Ranges made or compared for each instruction, which keeps the pass near linear.
constexpr int64_t kWorkPerInstruction = 16;

// Time 0 is when the arguments arrive.
uint32_t read_time(uint32_t position) {
  return 2 * position + 1;
}
uint32_t write_time(uint32_t position) {
  return 2 * position + 2;
}

bool is_register_move(const Instruction& instruction) {
  return instruction.opcode == Opcode::Move && instruction.inputs[0].is_register();
}

// A counted loop sets its condition to True before the first trip and after each.
void replace_constant_flags(const Unit& unit, Function& function) {
  std::vector<uint32_t> other_writes = count_definitions(function);
  std::vector<Operand> flags(function.register_count);
  for (const Instruction& move : function.code) {
    if (move.opcode != Opcode::Move || move.inputs[0].is_register()) continue;
    const Value& value = unit.constants[move.inputs[0].index()];
    if (!value.is_bool() || !value.as_bool()) continue;
    --other_writes[move.outputs[0]];
    flags[move.outputs[0]] = move.inputs[0];
  }
  for (Instruction& instruction : function.code) {
    for (Operand& input : instruction.inputs) {
      if (input.is_register() && other_writes[input.index()] == 0) input = flags[input.index()];
    }
  }
}

class Coalescer {
 public:
  explicit Coalescer(Function& function)
      : function_(function),
        is_moved_(function.register_count),
        lives_(function.register_count),
        names_(function.register_count),
        work_left_(kWorkPerInstruction * std::ssize(function.code)) {
    std::iota(names_.begin(), names_.end(), 0);
    for (const Instruction& move : function.code) {
      if (is_register_move(move))
        is_moved_[move.inputs[0].index()] = is_moved_[move.outputs[0]] = true;
    }
  }

  void run() {
    find_lives();
    for (const Instruction& move : function_.code) {
      if (is_register_move(move)) try_to_join(move.outputs[0], move.inputs[0].index());
    }
    rewrite(function_, [&](uint32_t, Instruction& instruction, std::vector<Instruction>& code) {
      for (Register& output : instruction.outputs) output = name_of(output);
      for (Operand& input : instruction.inputs) {
        if (input.is_register()) input = input.renamed(name_of(input.index()));
      }
      if (!is_register_move(instruction) || !instruction.inputs[0].is(instruction.outputs[0]))
        code.push_back(std::move(instruction));
    });
  }

 private:
  // The first and last times of each range in which a register is in use.
  using Life = std::map<uint32_t, uint32_t>;

  // Latest first, so that a range can grow backwards.
  void add_range(Register r, uint32_t first, uint32_t last) {
    if (!is_moved_[r] || work_left_ < 0) return;
    Life& life = lives_[r];
    if (!life.empty() && life.begin()->first <= last + 1) {
      auto range = life.extract(life.begin());
      range.key() = first;
      life.insert(life.begin(), std::move(range));
    } else {
      life.emplace_hint(life.begin(), first, last);
      --work_left_;
    }
  }

  void find_lives() {
    const std::vector<BasicBlock> blocks = analyze_flow(function_);
    std::vector<uint32_t> needed_until(function_.register_count);  // 0 if it is not needed.
    for (auto block = blocks.rbegin(); block != blocks.rend(); ++block) {
      for (const Register r : block->live_out) needed_until[r] = write_time(block->end - 1);
      for (uint32_t i = block->end; i-- > block->begin;) {
        for (const Register r : function_.code[i].outputs)
          add_range(r, write_time(i), std::max(write_time(i), std::exchange(needed_until[r], 0)));
        for (const Operand input : function_.code[i].inputs) {
          if (input.is_register() && needed_until[input.index()] == 0)
            needed_until[input.index()] = read_time(i);
        }
      }
      for (const Register r : block->live_in) {
        uint32_t last = std::exchange(needed_until[r], 0);
        // It passes through here, and on to where it was seen last.
        if (last == 0 && !lives_[r].empty()) last = lives_[r].begin()->first;
        add_range(r, read_time(block->begin), last);
      }
    }
    for (Register r = 0; r < function_.parameter_count; ++r) add_range(r, 0, 0);
  }

  Register name_of(Register r) {
    while (names_[r] != r) r = names_[r] = names_[names_[r]];
    return r;
  }

  // The lower number stays, since it may be a parameter's.
  void try_to_join(Register a, Register b) {
    const Register kept = std::min(name_of(a), name_of(b));
    const Register dropped = std::max(name_of(a), name_of(b));
    if (kept == dropped) return;
    const bool is_longer = lives_[kept].size() >= lives_[dropped].size();
    Life& longer = lives_[is_longer ? kept : dropped];
    Life& shorter = lives_[is_longer ? dropped : kept];
    work_left_ -= std::ssize(shorter);
    if (work_left_ < 0) return;
    for (const auto& [first, last] : shorter) {
      const auto after = longer.upper_bound(last);
      if (after != longer.begin() && std::prev(after)->second >= first) return;
    }
    longer.merge(shorter);
    if (!is_longer) longer.swap(shorter);
    names_[dropped] = kept;
  }

  Function& function_;
  std::vector<bool> is_moved_;
  std::vector<Life> lives_;
  std::vector<Register> names_;
  int64_t work_left_;
};

}  // namespace

void coalesce_registers(const Unit& unit, Function& function) {
  const auto is_loop = [](const Instruction& each) { return each.opcode == Opcode::Loop; };
  if (std::none_of(function.code.begin(), function.code.end(), is_loop)) return;
  replace_constant_flags(unit, function);
  Coalescer(function).run();
  remove_dead_code(function);
}

}  // namespace litevm
