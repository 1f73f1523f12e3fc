#include "serializer/pte/recompose/writes.h"

#include <algorithm>
#include <map>
#include <numeric>

#include "bytecode/flow_graph.h"
#include "bytecode/passes/effects.h"

namespace litevm::pte {
namespace {

// The app's code may write, keep or look at the strides of whatever it is given. The code has not
// been verified yet, so a call may not even fit its schema.
bool is_foreign(const Unit& unit, const Instruction& instruction) {
  if (instruction.opcode != Opcode::Call) return false;
  const Operator* const callee = unit.callee(instruction);
  return callee == nullptr || callee->form() == Operator::Form::Custom ||
         callee->row().name() == "litevm::call_delegate" ||
         instruction.inputs.size() != callee->schema().arguments.size() ||
         instruction.outputs.size() != callee->schema().results.size();
}

// For each instruction, the position after the last one that can run before it does.
std::vector<uint32_t> ends_of_loops(const std::vector<Instruction>& code) {
  std::vector<uint32_t> ends(code.size());
  uint32_t start = UINT32_MAX;
  uint32_t end = 0;
  for (auto i = static_cast<uint32_t>(code.size()); i-- > 0;) {
    if (i < start) end = i + 1;
    start = std::min({start, i, code[i].info().has_target() ? code[i].target : i});
    ends[i] = end;
  }
  return ends;
}

}  // namespace

std::string_view plain_name(const Unit& unit, const Instruction& instruction) {
  if (instruction.opcode != Opcode::Call || is_foreign(unit, instruction)) return {};
  const Operator& callee = *unit.callee(instruction);
  return callee.form() == Operator::Form::Plain ? callee.row().name() : std::string_view();
}

std::vector<uint32_t> count_reads(const Function& function) {
  std::vector<uint32_t> reads(function.register_count);
  for (const Instruction& instruction : function.code) {
    for (const Operand input : instruction.inputs) {
      if (input.is_register()) ++reads[input.index()];
    }
  }
  return reads;
}

Writes::Writes(const Unit& unit, const Function& function)
    : code_(function.code),
      parameter_count_(function.parameter_count),
      groups_(function.register_count + 1),
      written_until_(groups_.size()),
      blocks_(code_.size() + 1),
      argument_lists_(function.register_count) {
  for (size_t i = 0; i < code_.size(); ++i) {
    if (code_[i].info().has_target()) blocks_[code_[i].target] = blocks_[i + 1] = 1;
  }
  stretches_ = blocks_;
  std::partial_sum(blocks_.begin(), blocks_.end(), blocks_.begin());
  const std::vector<uint32_t> definitions = count_definitions(function);
  for (const Instruction& list : code_) {
    if (list.opcode == Opcode::MakeList && definitions[list.outputs[0]] == 1)
      argument_lists_[list.outputs[0]] = &list;
  }
  find_argument_lists(unit);
  find_groups(unit);
  find_writes(unit);
  std::partial_sum(stretches_.begin(), stretches_.end(), stretches_.begin());
}

void Writes::find_argument_lists(const Unit& unit) {
  std::vector<bool> is_read(argument_lists_.size());
  for (const Instruction& reader : code_) {
    for (size_t i = 0; i < reader.inputs.size(); ++i) {
      if (reader.inputs[i].is_constant()) continue;
      const Register list = reader.inputs[i].index();
      if (argument_lists_[list] == nullptr) continue;
      const bool only_reads = reader.opcode == Opcode::Call && !is_foreign(unit, reader) &&
                              !CallEffects(unit, reader).writes(i) &&
                              !CallEffects(unit, reader).shares_input(i);
      if (is_read[list] || !only_reads) argument_lists_[list] = nullptr;
      is_read[list] = true;
    }
  }
}

void Writes::find_groups(const Unit& unit) {
  std::iota(groups_.begin(), groups_.end(), 0);
  const auto find = [&](uint32_t member) {
    while (groups_[member] != member) member = groups_[member] = groups_[groups_[member]];
    return member;
  };
  // The caller may pass one tensor twice.
  for (Register parameter = 2; parameter < parameter_count_; ++parameter) groups_[parameter] = 1;

  std::map<uint32_t, uint32_t> attributes;
  for (const Instruction& each : code_) {
    std::optional<uint32_t> first;
    const auto join = [&](Register member) {
      if (!first) first = member;
      groups_[find(member)] = find(*first);
    };
    if (each.opcode == Opcode::GetAttr) {
      join(attributes.emplace(each.index, each.outputs[0]).first->second);
      join(each.outputs[0]);
      continue;
    }
    if (each.opcode == Opcode::MakeList && argument_lists_[each.outputs[0]] != nullptr) continue;
    std::optional<CallEffects> effects;
    if (is_foreign(unit, each)) {
      first = static_cast<uint32_t>(groups_.size() - 1);
    } else if (each.opcode == Opcode::Call) {
      effects.emplace(unit, each);
    }
    for (size_t i = 0; i < each.inputs.size(); ++i) {
      if (each.inputs[i].is_register() && (!effects || effects->shares_input(i)))
        join(each.inputs[i].index());
    }
    for (size_t i = 0; i < each.outputs.size(); ++i) {
      if (!effects || effects->shares_result(i)) join(each.outputs[i]);
    }
  }
  for (uint32_t member = 0; member < groups_.size(); ++member) groups_[member] = find(member);
}

void Writes::find_writes(const Unit& unit) {
  const std::vector<uint32_t> ends = ends_of_loops(code_);
  for (size_t position = 0; position < code_.size(); ++position) {
    const Instruction& call = code_[position];
    if (call.opcode != Opcode::Call) continue;
    if (is_foreign(unit, call)) {
      written_until_[groups_.back()] = ends[position];
      stretches_[position + 1] = 1;
      continue;
    }
    const CallEffects effects(unit, call);
    for (size_t i = 0; i < call.inputs.size(); ++i) {
      if (call.inputs[i].is_constant() || !effects.writes(i)) continue;
      written_until_[groups_[call.inputs[i].index()]] = ends[position];
      stretches_[position + 1] = 1;
    }
  }
}

void Writes::for_each_read(uint32_t position, FunctionRef<void(Register)> visit) const {
  for (const Operand input : code_[position].inputs) {
    if (input.is_constant()) continue;
    visit(input.index());
    const Instruction* const list = argument_lists_[input.index()];
    if (list == nullptr) continue;
    for (const Operand item : list->inputs) {
      if (item.is_register()) visit(item.index());
    }
  }
}

bool Writes::is_final(uint32_t position) const {
  uint32_t until = 0;
  const auto include = [&](Register index) { until = std::max(until, written_until(index)); };
  for_each_read(position, include);
  for (const Register output : code_[position].outputs) include(output);
  return until <= position;
}

}  // namespace litevm::pte
