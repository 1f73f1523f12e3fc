#include "serializer/pte/emitter.h"

#include <algorithm>

#include "bytecode/flow_graph.h"
#include "core/budget.h"
#include "serializer/pte/intrinsics.h"

namespace litevm::pte {
namespace {

void prepend(const std::vector<Instruction>& first, std::vector<Instruction>& code) {
  for (Instruction& instruction : code) {
    if (instruction.info().has_target()) instruction.target += static_cast<uint32_t>(first.size());
  }
  code.insert(code.begin(), first.begin(), first.end());
}

}  // namespace

Emitter::Emitter(Unit& unit, const Registry& registry, uint32_t parameter_count,
                 uint64_t& allowance)
    : unit_(unit),
      registry_(registry),
      allowance_(allowance),
      parameter_count_(parameter_count),
      register_count_(parameter_count) {}

void Emitter::spend(uint64_t amount) {
  LITEVM_CHECK_AS(Load, amount <= allowance_, "it repeats the same code too many times");
  allowance_ -= amount;
  Budget::charge(amount * sizeof(Operand));
}

Operand Emitter::constant(Value value) {
  spend(1);
  return unit_.add_constant(std::move(value));
}

Operand Emitter::ints(IntSpan numbers) {
  spend(numbers.size());
  return constant(Value::list(TypeKind::Int, {numbers.begin(), numbers.end()}));
}

Operand Emitter::list(const Type& element, const Operands& items) {
  if (std::any_of(items.begin(), items.end(), [](Operand each) { return each.is_register(); }))
    return emit(Opcode::MakeList, items, 1, unit_.add_type({TypeKind::List, {element}}))[0];
  spend(items.size());
  std::vector<Value> values;
  for (const Operand item : items) values.push_back(*known(item));
  return constant(Value::list(element, std::move(values)));
}

Operand Emitter::tuple(Operands items) {
  return emit(Opcode::MakeTuple, std::move(items), 1, unit_.add_type(TypeKind::Tuple))[0];
}

Operands Emitter::unpack(Operand list, size_t count) {
  return emit(Opcode::Unpack, {list}, count);
}

const Value* Emitter::known(Operand operand) const {
  return operand.is_constant() ? &unit_.constants[operand.index()] : nullptr;
}

std::shared_ptr<const Operator> Emitter::find(const std::string& name) {
  const auto [entry, is_new] = found_.try_emplace(name);
  if (is_new) entry->second = (is_intrinsic(name) ? intrinsics() : registry_).find(name);
  return entry->second;
}

Operand Emitter::call(const std::string& name, Operands inputs) {
  return call(name, std::move(inputs), 1)[0];
}

Operands Emitter::call(const std::string& name, Operands inputs, size_t results) {
  const uint32_t index = unit_.add_operator(name, is_intrinsic(name) ? intrinsics() : registry_);
  if (const std::shared_ptr<const Operator> callee = unit_.operators[index].resolved)
    fill_in_defaults(unit_, callee->schema(), inputs);
  return emit(Opcode::Call, std::move(inputs), results, index);
}

void Emitter::describe(Operand operand, TensorFacts facts) {
  if (operand.is_register()) facts_.insert_or_assign(operand.index(), std::move(facts));
}

Register Emitter::new_register() {
  LITEVM_CHECK_AS(Load, register_count_ < kMaxRegisters, "a function may have at most {} values",
                  kMaxRegisters);
  return register_count_++;
}

Operands Emitter::emit(Opcode opcode, Operands inputs, size_t results, uint32_t index) {
  spend(1 + inputs.size() + results);
  Instruction instruction{
      .opcode = opcode, .inputs = std::move(inputs), .index = index, .origin = origin_};
  Operands outputs;
  for (size_t i = 0; i < results; ++i) {
    instruction.outputs.push_back(new_register());
    outputs.push_back(Operand::in_register(instruction.outputs.back()));
  }
  body_.push_back(std::move(instruction));
  return outputs;
}

void Emitter::move(Register to, Operand from) {
  emit(Opcode::Move, {from}, 0);
  body_.back().outputs.push_back(to);
}

Operand Emitter::move_to_entry(Operand result) {
  entry_.push_back(std::move(body_.back()));
  body_.pop_back();
  return result;
}

Operand Emitter::attribute_at_entry(uint32_t slot) {
  return move_to_entry(emit(Opcode::GetAttr, {Operand::in_register(0)}, 1, slot)[0]);
}

Operand Emitter::call_at_entry(const std::string& name, Operands inputs) {
  return move_to_entry(call(name, std::move(inputs)));
}

void Emitter::place_label(uint32_t label) {
  labels_.emplace(label, body_.size());
}

void Emitter::emit_jump(Opcode opcode, Operands inputs, uint32_t label) {
  jumps_to_labels_.push_back(static_cast<uint32_t>(body_.size()));
  emit(opcode, std::move(inputs), 0);
  body_.back().target = label;
}

void Emitter::jump(uint32_t label) {
  emit_jump(Opcode::Jump, {}, label);
}

void Emitter::jump_unless(Operand condition, uint32_t label) {
  if (!labels_.contains(label)) return emit_jump(Opcode::JumpUnless, {condition}, label);
  // As in the code of a .ptl, only a plain jump goes backwards.
  const auto here = static_cast<uint32_t>(body_.size());
  emit(Opcode::JumpUnless, {condition}, 0);
  body_.back().target = here + 2;
  emit(Opcode::Jump, {}, 0);
  body_.back().target = here + 3;
  jump(label);
}

FactsByRegister Emitter::finish(Operand result, const std::unordered_map<Register, Value>& initial,
                                Function& function) {
  emit(Opcode::Return, {result}, 0);
  for (const uint32_t position : jumps_to_labels_)
    body_[position].target = labels_.at(body_[position].target);
  function.parameter_count = parameter_count_;
  function.register_count = register_count_;
  function.code = std::move(body_);
  prepend(entry_, function.code);

  std::vector<Instruction> starts;
  const std::vector<BasicBlock> blocks = analyze_flow(function);
  for (const Register needed : blocks.front().live_in) {
    if (needed < parameter_count_) continue;
    const auto found = initial.find(needed);
    starts.push_back({.opcode = Opcode::Move,
                      .outputs = {needed},
                      .inputs = {constant(found != initial.end() ? found->second : Value())}});
  }
  prepend(starts, function.code);
  return std::move(facts_);
}

}  // namespace litevm::pte
