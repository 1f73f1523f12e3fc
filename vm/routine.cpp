#include "vm/routine.h"

#include <algorithm>
#include <bit>

#include "vm/wide_arithmetic.h"

namespace litevm {
namespace {

// As many as Arguments can mark as expiring.
constexpr size_t kMostExpiring = 32;

// By StepKind.
constexpr TableText<20> kSpellings[] = {
    "",  // General
    "",  // Call
#define LITEVM_STEP(name, spelling, ...) TableText<20>(spelling),
#include "vm/steps.def"
#undef LITEVM_STEP
};

std::optional<StepKind> typed_step_for(const OperatorEntry& entry) {
  // An app's operator of the same name is another operator.
  if (entry.resolved->form() != Operator::Form::Plain) return std::nullopt;
  if (entry.resolved->schema().results[0].type.kind() == TypeKind::Tensor) return std::nullopt;
  for (size_t kind = 0; kind < std::size(kSpellings); ++kind) {
    if (kSpellings[kind].view() == entry.name) return static_cast<StepKind>(kind);
  }
  return std::nullopt;
}

// A variant is the row after its plain form in steps.def.
StepKind variant_of(StepKind kind) {
  return static_cast<StepKind>(static_cast<int>(kind) + 1);
}

bool is_positive_constant(const Step& step) {
  return step.instruction->inputs[1].is_constant() && step.b->is_int() && step.b->as_int() > 0;
}

void divide_by_reciprocal(Step& step) {
  const auto divisor = static_cast<uint64_t>(step.b->as_int());
  step.kind = variant_of(step.kind);
  step.shift = static_cast<uint8_t>(std::bit_width(divisor - 1));
  step.reciprocal = divide_power_of_two(63 + step.shift, divisor) + 1;
}

// Whether the step can stand for its call, given what comes next.
bool fits(StepKind kind, const Instruction& call, const Instruction& next) {
  const bool changes_list = kind == StepKind::SetItem || kind == StepKind::Append;
  if (changes_list && (next.opcode != Opcode::Release || next.outputs != call.outputs))
    return false;
  // A handler releases nothing, which matters for a list and not for a number.
  const bool takes_list = changes_list || kind == StepKind::Length || kind == StepKind::GetItem;
  return !takes_list || !call.inputs[0].is_last_use();
}

// Verified code does not end with a call, so there is a step after this one.
void specialise_call(Step& step, const OperatorEntry& entry) {
  const Instruction& call = *step.instruction;
  if (entry.resolved == nullptr || entry.shortcut != nullptr || call.outputs.size() != 1 ||
      call.inputs.size() > kMostExpiring)
    return;
  const Step& next = (&step)[1];
  const std::optional<StepKind> typed = typed_step_for(entry);
  if (!typed || !fits(*typed, call, *next.instruction)) {
    step.kind = StepKind::Call;
    step.callee = entry.resolved.get();
    return;
  }

  step.kind = *typed;
  const bool is_test = entry.resolved->schema().results[0].type.kind() == TypeKind::Bool;
  if (is_test && next.kind == StepKind::JumpUnless && next.a == step.out) {
    step.kind = variant_of(step.kind);
    step.target = next.target;
  } else if (step.kind == StepKind::Quotient || step.kind == StepKind::Remainder) {
    if (is_positive_constant(step)) divide_by_reciprocal(step);
  }
}

void take_operands(Step& step, const Step& other) {
  step.out = other.out;
  step.a = other.a;
  step.b = other.b;
  step.c = other.c;
}

// The steps after it have been done.
void specialise_jump(Step& step) {
  const Step& target = *step.target;
  if (target.instruction->opcode == Opcode::Loop) {
    step.kind = StepKind::Repeat;
    take_operands(step, target);
  } else if (target.kind == StepKind::Repeat || target.kind == StepKind::Advance) {
    step = target;  // An `if` that ends a loop's body goes straight round again.
  } else {
    step.kind = StepKind::Jump;
  }
}

void specialise_move(Step& step) {
  const Step& next = (&step)[1];
  step.kind = StepKind::Move;
  if (next.kind != StepKind::Repeat || next.a != step.out || next.out != step.a) return;
  step.kind = StepKind::Advance;
  step.target = next.target;
  take_operands(step, next);
}

void specialise(Step& step, const Unit& unit, Watched watched) {
  switch (step.instruction->opcode) {
    case Opcode::Move: return specialise_move(step);
    case Opcode::Jump: return specialise_jump(step);
    case Opcode::JumpUnless: step.kind = StepKind::JumpUnless; return;
    case Opcode::GetAttr:
    case Opcode::SetAttr:
      if (step.instruction->inputs[0].is_last_use()) return;
      step.kind =
          step.instruction->opcode == Opcode::GetAttr ? StepKind::GetAttr : StepKind::SetAttr;
      return;
    case Opcode::Loop: step.kind = StepKind::Loop; return;
    case Opcode::Call:
      if (watched == Watched::No) specialise_call(step, unit.operators[step.instruction->index]);
      return;
    default: return;
  }
}

}  // namespace

Routine::Routine(const Unit& unit, const Function& function, std::span<const Value> constants,
                 Watched watched)
    : function_(function), registers_(function.register_count), steps_(function.code.size()) {
  size_t operands = 0;
  size_t calls = 0;
  for (const Instruction& instruction : function.code) {
    operands += instruction.inputs.size();
    if (instruction.opcode == Opcode::Call) ++calls;
  }
  // Steps point into these, so they must not move as they fill.
  inputs_.reserve(operands);
  arguments_.reserve(calls);

  for (size_t i = 0; i < steps_.size(); ++i) {
    const Instruction& instruction = function.code[i];
    Step& step = steps_[i];
    step.instruction = &instruction;
    step.inputs = inputs_.data() + inputs_.size();
    const size_t count = instruction.inputs.size();
    for (size_t k = 0; k < count; ++k) {
      const Operand input = instruction.inputs[k];
      inputs_.push_back(input.is_constant() ? &constants[input.index()]
                                            : &registers_[input.index()]);
      if (input.is_last_use() && k < kMostExpiring) step.expiring |= 1U << k;
    }
    if (count > 0) step.a = step.inputs[0];
    if (count > 1) step.b = step.inputs[1];
    if (count > 2) step.c = step.inputs[2];
    if (!instruction.outputs.empty()) step.out = &registers_[instruction.outputs[0]];
    if (instruction.info().has_target()) step.target = &steps_[instruction.target];
  }
  for (size_t i = steps_.size(); i-- > 0;) {
    Step& step = steps_[i];
    specialise(step, unit, watched);
    if (step.kind == StepKind::Call) step.arguments = &arguments_.emplace_back(arguments_of(step));
  }
}

}  // namespace litevm
