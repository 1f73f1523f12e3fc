#include "bytecode/passes/mutation.h"

#include <map>

#include "bytecode/passes/effects.h"
#include "core/value_walk.h"

namespace litevm {
namespace {

// What is overwritten when the value is changed in place. Views share it.
const void* memory_of(const Value& value) {
  if (value.is_tensor()) return &storage_of(value.as_tensor());
  return value.is_list() || value.is_dict() ? identity_of(value) : nullptr;
}

class AliasClasses {
 public:
  AliasClasses(const Unit& unit, const FrozenAttributes& frozen) : unit_(unit), frozen_(frozen) {}

  Mutations solve() {
    std::vector<uint32_t> first_nodes(unit_.functions.size());
    for (const uint32_t index : frozen_.live_functions()) {
      const Function& function = unit_.functions[index];
      first_nodes[index] = first_register_ = add_nodes(function.register_count);
      for (Register r = 0; r < function.parameter_count; ++r) merge(mutable_, first_register_ + r);
      for (const Instruction& instruction : function.code) add(instruction);
    }

    Mutations result{.registers = std::vector<std::vector<bool>>(unit_.functions.size())};
    std::vector<Value> changed;
    for (const auto& [node, value] : stored_) {
      if (find(node) == find(mutable_)) changed.push_back(*value);
    }
    result.state.add(changed);
    for (const uint32_t index : frozen_.live_functions()) {
      for (Register r = 0; r < unit_.functions[index].register_count; ++r) {
        result.registers[index].push_back(find(first_nodes[index] + r) == find(mutable_));
      }
    }
    return result;
  }

 private:
  uint32_t add_nodes(uint32_t count) {
    const auto first = static_cast<uint32_t>(parents_.size());
    for (uint32_t i = 0; i < count; ++i) parents_.push_back(first + i);
    return first;
  }

  uint32_t find(uint32_t node) {
    while (parents_[node] != node) node = parents_[node] = parents_[parents_[node]];
    return node;
  }

  void merge(uint32_t a, uint32_t b) {
    const uint32_t root = find(a);
    parents_[find(b)] = root;
  }

  void link(uint32_t node, Operand operand) {
    if (operand.is_register()) return merge(node, first_register_ + operand.index());
    const Value& value = unit_.constants[operand.index()];
    if (identity_of(value) != nullptr) stored_.emplace_back(node, &value);
  }

  void link_all(uint32_t node, const Instruction& instruction) {
    for (const Operand input : instruction.inputs) link(node, input);
    for (const Register output : instruction.outputs) merge(node, first_register_ + output);
  }

  void add(const Instruction& instruction) {
    switch (instruction.opcode) {
      case Opcode::Call: return add_call(instruction);
      case Opcode::GetAttr: return add_read(instruction);
      case Opcode::SetAttr: return link(slot(instruction.index).node, instruction.inputs[1]);
      case Opcode::CallMethod:
      case Opcode::Return: return link_all(mutable_, instruction);
      case Opcode::Move:
      case Opcode::MakeList:
      case Opcode::MakeTuple:
      case Opcode::MakeDict:
      case Opcode::Unpack:
      case Opcode::GetItem:
      case Opcode::SliceTuple: return link_all(add_nodes(1), instruction);
      default: return;
    }
  }

  void add_call(const Instruction& call) {
    const CallEffects effects(unit_, call);
    bool passes_something_on = !effects.is_pure();
    const uint32_t shared = add_nodes(1);
    for (size_t i = 0; i < call.outputs.size(); ++i) {
      if (!effects.shares_result(i)) continue;
      merge(shared, first_register_ + call.outputs[i]);
      passes_something_on = true;
    }
    for (size_t i = 0; passes_something_on && i < call.inputs.size(); ++i) {
      if (effects.shares_input(i)) link(shared, call.inputs[i]);
      if (effects.writes(i)) link(mutable_, call.inputs[i]);
    }
  }

  struct Slot {
    uint32_t node;
    bool holds_every_object = false;
  };

  // Slots of the same number are one class, whatever object they are in.
  Slot& slot(uint32_t index) {
    const auto found = slots_.find(index);
    return found != slots_.end() ? found->second : slots_[index] = {add_nodes(1)};
  }

  void add_read(const Instruction& read) {
    Slot& source = slot(read.index);
    merge(source.node, first_register_ + read.outputs[0]);
    const auto add_object = [&](const Value& object) {
      if (object.is_object() && read.index < object.as_object().slots.size()) {
        stored_.emplace_back(source.node, &object.as_object().slots[read.index]);
      }
    };
    if (read.inputs[0].is_constant()) return add_object(unit_.constants[read.inputs[0].index()]);
    if (std::exchange(source.holds_every_object, true)) return;
    for (const Value& object : frozen_.objects()) add_object(object);
  }

  const Unit& unit_;
  const FrozenAttributes& frozen_;
  std::vector<uint32_t> parents_;
  uint32_t mutable_ = add_nodes(1);
  uint32_t first_register_ = 0;
  std::map<uint32_t, Slot> slots_;
  std::vector<std::pair<uint32_t, const Value*>> stored_;
};

}  // namespace

MutableState MutableState::everything() {
  MutableState state;
  state.is_everything_ = true;
  return state;
}

void MutableState::add(std::span<const Value> values) {
  // What an object holds is reached only by GetAttr, which the analysis follows by itself.
  walk(values, Objects::Skip, [&](const Value& part) {
    if (const void* memory = memory_of(part)) changed_.insert(memory);
  });
}

bool MutableState::is_stable(const Value& value) const {
  bool is_stable = true;
  walk(value, Objects::Skip, [&](const Value& part) {
    const void* memory = memory_of(part);
    if (memory != nullptr && (is_everything_ || changed_.contains(memory))) is_stable = false;
    if (part.is_object() && part.as_object().native == nullptr) is_stable = false;
  });
  return is_stable;
}

Mutations find_mutations(const Unit& unit, const FrozenAttributes& frozen) {
  return AliasClasses(unit, frozen).solve();
}

const Value* StableConstants::value_of(Operand operand) {
  if (operand.is_register()) return nullptr;
  const Value& value = unit_.constants[operand.index()];
  if (identity_of(value) == nullptr) return &value;
  const auto [answer, is_new] = answers_.try_emplace(operand.index());
  if (is_new) answer->second = state_.is_stable(value);
  return answer->second ? &value : nullptr;
}

}  // namespace litevm
