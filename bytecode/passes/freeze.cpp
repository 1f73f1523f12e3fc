#include "bytecode/passes/freeze.h"

#include "bytecode/flow_graph.h"
#include "core/value_walk.h"

namespace litevm {
namespace {

constexpr int kMaxRounds = 8;

std::vector<uint32_t> find_live_functions(const Unit& unit) {
  std::set<std::string_view> called;
  bool calls_by_computed_name = false;
  for (const Function& function : unit.functions) {
    for (const Instruction& instruction : function.code) {
      if (instruction.opcode != Opcode::CallMethod) continue;
      const Operand name = instruction.inputs[0];
      if (name.is_constant() && unit.constants[name.index()].is_str()) {
        called.insert(unit.constants[name.index()].as_str());
      } else {
        calls_by_computed_name = true;
      }
    }
  }
  std::vector<uint32_t> live;
  for (uint32_t i = 0; i < unit.functions.size(); ++i) {
    const Function& function = unit.functions[i];
    if (calls_by_computed_name || unit.is_method(function) ||
        function.short_name() == "__getstate__" || called.contains(function.short_name())) {
      live.push_back(i);
    }
  }
  return live;
}

}  // namespace

FrozenAttributes::FrozenAttributes(const Unit& unit) : live_functions_(find_live_functions(unit)) {
  find_instances(unit);
  // Finding one rebound slot can make the object of another SetAttr unknown, so go round again.
  for (int round = 0; round < kMaxRounds; ++round) {
    const size_t known = rebound_.size();
    for (const uint32_t index : live_functions_) find_rebound_slots(unit, unit.functions[index]);
    if (rebound_.size() == known) return;
  }
  gave_up_ = true;
}

void FrozenAttributes::find_instances(const Unit& unit) {
  std::vector<Value> roots = unit.constants;
  roots.push_back(unit.root);
  walk(roots, Objects::Enter, [&](const Value& value) {
    if (!value.is_object()) return;
    objects_.push_back(value);
    const auto [entry, is_first] = sole_instances_.try_emplace(value.as_object().class_name, value);
    if (!is_first) entry->second.reset();
  });
  for (const uint32_t index : live_functions_) {
    for (const Instruction& instruction : unit.functions[index].code) {
      if (instruction.opcode == Opcode::MakeObject)
        sole_instances_[unit.types[instruction.index].name()].reset();
    }
  }
}

void FrozenAttributes::find_rebound_slots(const Unit& unit, const Function& function) {
  const std::vector<uint32_t> definitions = count_definitions(function);
  std::vector<const Value*> known(function.register_count);
  if (definitions[0] == 1) known[0] = self_of(function);
  for (const Instruction& instruction : function.code) {
    if (instruction.info().index != OpcodeInfo::Index::Slot) continue;
    const Operand holder = instruction.inputs[0];
    const Value* object =
        holder.is_constant() ? &unit.constants[holder.index()] : known[holder.index()];
    if (instruction.opcode == Opcode::SetAttr) {
      rebound_.emplace(object != nullptr && object->is_object() ? &object->as_object() : nullptr,
                       instruction.index);
    } else if (object != nullptr && definitions[instruction.outputs[0]] == 1) {
      known[instruction.outputs[0]] = read(*object, instruction.index);
    }
  }
}

const Value* FrozenAttributes::self_of(const Function& function) const {
  const auto found = sole_instances_.find(std::string(function.class_name()));
  return found == sole_instances_.end() || found->second.is_none() ? nullptr : &found->second;
}

const Value* FrozenAttributes::read(const Value& object, uint32_t slot) const {
  if (gave_up_ || !object.is_object()) return nullptr;
  const Object& holder = object.as_object();
  const bool is_rebound = rebound_.contains({&holder, slot}) || rebound_.contains({nullptr, slot});
  return is_rebound || slot >= holder.slots.size() ? nullptr : &holder.slots[slot];
}

}  // namespace litevm
