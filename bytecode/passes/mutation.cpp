#include "bytecode/passes/mutation.h"

#include <algorithm>
#include <map>

#include "bytecode/passes/effects.h"
#include "core/value_walk.h"

namespace litevm {
namespace {

// What is overwritten when the value is changed in place. Views share it.
const void* memory_of(const Value& value) {
  if (value.is_tensor()) return &storage_of(value.as_tensor());
  return identity_of(value);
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
    add_slots_of_every_object();

    std::vector<Value> changed;
    for (const auto& [node, value] : stored_) {
      if (find(node) == find(mutable_)) changed.push_back(*value);
    }
    Mutations result{{unit_, changed}, std::vector<std::vector<bool>>(unit_.functions.size())};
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
      case Opcode::MakeDict: return add_dict(instruction);
      case Opcode::Move:
      case Opcode::MakeList:
      case Opcode::MakeTuple:
      case Opcode::Unpack:
      case Opcode::GetItem:
      case Opcode::SliceTuple: return link_all(add_nodes(1), instruction);
      default: return;
    }
  }

  // A tensor key is found by its identity, which folding would make the same each time.
  void add_dict(const Instruction& make) {
    const bool has_tensor_keys = can_be_mutable(unit_.types[make.index].arguments()[0]);
    link_all(has_tensor_keys ? mutable_ : add_nodes(1), make);
  }

  // Likewise, `is` can tell a fresh value from the last one.
  void add_identity_test(const Instruction& call) {
    const auto is_plain_constant = [&](Operand input) {
      return input.is_constant() && identity_of(unit_.constants[input.index()]) == nullptr;
    };
    if (std::any_of(call.inputs.begin(), call.inputs.end(), is_plain_constant)) return;
    for (const Operand input : call.inputs) {
      if (input.is_register()) link(mutable_, input);
    }
  }

  void add_call(const Instruction& call) {
    const Operator* callee = unit_.callee(call);
    if (callee != nullptr && callee->row().has(Trait::ComparesIdentity))
      return add_identity_test(call);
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
      if (!effects.writes(i)) continue;
      link(mutable_, call.inputs[i]);
      // A constant joins no classes, yet what is put into it can be reached by all its other uses.
      if (effects.shares_input(i)) merge(mutable_, shared);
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
    if (read.inputs[0].is_register()) {
      source.holds_every_object = true;
      return;
    }
    const Value& object = unit_.constants[read.inputs[0].index()];
    if (object.is_object() && read.index < object.as_object().slots.size())
      stored_.emplace_back(source.node, &object.as_object().slots[read.index]);
  }

  void add_slots_of_every_object() {
    for (const Value& object : frozen_.objects()) {
      const std::vector<Value>& values = object.as_object().slots;
      for (const auto& [index, each] : slots_) {
        if (index >= values.size()) break;
        if (each.holds_every_object) stored_.emplace_back(each.node, &values[index]);
      }
    }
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

MutableState::MutableState(const Unit& unit, std::span<const Value> written) {
  // What an object holds is reached only by GetAttr, which the analysis follows by itself.
  walk(written, Objects::Skip, [&](const Value& part) {
    if (part.is_tensor() || part.is_list() || part.is_dict()) unstable_.insert(memory_of(part));
  });

  // Whatever holds something unstable is unstable too.
  std::unordered_multimap<const void*, const void*> holders;
  std::vector<const void*> pending;
  std::vector<Value> roots = unit.constants;
  roots.push_back(unit.root);
  walk(roots, Objects::Enter, [&](const Value& holder) {
    for_each_item(holder, [&](const Value& item) {
      if (!is_stable(item)) {
        pending.push_back(identity_of(holder));
      } else if (item.kind() >= ValueKind::List) {
        holders.emplace(identity_of(item), identity_of(holder));
      }
    });
  });
  while (!pending.empty()) {
    const void* container = pending.back();
    pending.pop_back();
    if (!unstable_.insert(container).second) continue;
    for (auto [each, end] = holders.equal_range(container); each != end; ++each)
      pending.push_back(each->second);
  }
}

bool MutableState::is_stable(const Value& value) const {
  if (value.is_object()) return value.as_object().native && value.as_object().slots.empty();
  const void* memory = memory_of(value);
  return memory == nullptr || !(is_everything_ || unstable_.contains(memory));
}

const Value* MutableState::stable_value(const Unit& unit, Operand operand) const {
  if (operand.is_register()) return nullptr;
  const Value& value = unit.constants[operand.index()];
  return is_stable(value) ? &value : nullptr;
}

Mutations find_mutations(const Unit& unit, const FrozenAttributes& frozen) {
  return AliasClasses(unit, frozen).solve();
}

}  // namespace litevm
