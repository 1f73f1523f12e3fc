// A function in the form that runs: its registers, and one Step for each instruction.
//
// The registers stay where they are for the life of the Routine, so an operand is a plain pointer,
// to a register or a constant alike, and an operator's list of arguments is built only once. The
// price is that each Module has its own Routines, and that recursion must set registers aside.
#pragma once

#include <span>
#include <vector>

#include "bytecode/unit.h"

namespace litevm {

enum class StepKind : uint8_t {
  General,  // Any instruction, with its errors and its instruments.
  Call,     // Of an operator that has one result and no shortcut.
#define LITEVM_STEP(name, ...) name,
#include "vm/steps.def"
#undef LITEVM_STEP
};

// A fused step does the work of the next one too and skips it. That one is still there, for a jump
// to land on and for when the first declines.
struct Step {
  StepKind kind = StepKind::General;
  uint8_t shift = 0;         // With `reciprocal`.
  uint32_t expiring = 0;     // As in Arguments.
  Value* out = nullptr;      // The first output.
  const Value* a = nullptr;  // The first three inputs.
  const Value* b = nullptr;
  union {
    const Value* c = nullptr;
    uint64_t reciprocal;  // Of a constant divisor d: floor(2^(63 + shift) / d) + 1.
    const Operator* callee;
  };
  union {
    const Step* target = nullptr;
    // Of a Call. Built anew, they would be copied while their parts were still being stored.
    const Arguments* arguments;
  };
  const Instruction* instruction = nullptr;
  const Value* const* inputs = nullptr;  // All of that instruction's.
};

inline Arguments arguments_of(const Step& step) {
  return Arguments({step.inputs, step.instruction->inputs.size()}, {.expiring = step.expiring});
}

// While something watches, every operator must be called, so that it can be seen.
enum class Watched : bool { No, Yes };

class Routine {
 public:
  // `function` must have been verified. It and `constants` must outlive the routine.
  Routine(const Unit& unit, const Function& function, std::span<const Value> constants,
          Watched watched);
  Routine(const Routine&) = delete;
  Routine& operator=(const Routine&) = delete;

  const Function& function() const { return function_; }
  std::span<Value> registers() { return registers_; }
  const Step* entry() const { return steps_.data(); }
  const Step* step_of(const Instruction* instruction) const {
    return &steps_[instruction - function_.code.data()];
  }

  bool is_running = false;
  // The method that it called last, which it will probably call next.
  Routine* last_callee = nullptr;

 private:
  const Function& function_;
  std::vector<Value> registers_;
  std::vector<const Value*> inputs_;
  std::vector<Arguments> arguments_;
  std::vector<Step> steps_;
};

}  // namespace litevm
