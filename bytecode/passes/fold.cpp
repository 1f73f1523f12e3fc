#include "bytecode/passes/fold.h"

#include "bytecode/flow_graph.h"
#include "bytecode/passes/rewrite.h"
#include "core/value_walk.h"

namespace litevm {
namespace {

class Folder {
 public:
  Folder(Evaluator& evaluator, Unit& unit, uint32_t function_index, const FrozenAttributes& frozen,
         const Mutations* mutations)
      : evaluator_(evaluator),
        unit_(unit),
        function_(unit.functions[function_index]),
        frozen_(frozen),
        mutable_registers_(mutations != nullptr ? &mutations->registers[function_index] : nullptr),
        state_(mutations != nullptr ? mutations->state : everything_),
        definitions_(count_definitions(function_)),
        is_swept_(function_.register_count),
        copies_(function_.register_count),
        kept_(function_.code.size(), true) {}

  void run() {
    if (const Value* self = frozen_.self_of(function_)) copies_[0] = unit_.add_constant(*self);
    std::vector<bool> reached = loop_headers();
    reached[0] = true;
    std::fill_n(is_swept_.begin(), function_.parameter_count, true);
    for (size_t i = 0; i < function_.code.size(); ++i) {
      Instruction& instruction = function_.code[i];
      if (!reached[i]) {
        for (const Register output : instruction.outputs) --definitions_[output];
        kept_[i] = false;
        continue;
      }
      substitute(instruction);
      kept_[i] = !fold(instruction);
      for (const Register output : instruction.outputs) is_swept_[output] = true;
      if (kept_[i] && instruction.info().has_target()) reached[instruction.target] = true;
      if (instruction.info().falls_through()) reached[i + 1] = true;
    }
    // A read may come before its definition in the listing, though never in time.
    for (Instruction& instruction : function_.code) substitute(instruction);
    keep_only(function_, kept_);
  }

 private:
  // The sweep goes forward only, so it must assume that these are reached.
  std::vector<bool> loop_headers() const {
    std::vector<bool> headers(function_.code.size());
    for (size_t i = 0; i < function_.code.size(); ++i) {
      const Instruction& instruction = function_.code[i];
      if (instruction.info().has_target() && instruction.target <= i)
        headers[instruction.target] = true;
    }
    return headers;
  }

  void substitute(Instruction& instruction) const {
    for (Operand& input : instruction.inputs) {
      if (input.is_register() && definitions_[input.index()] == 1)
        input = copies_[input.index()].value_or(input);
    }
  }

  // Returns whether the instruction is no longer needed.
  bool fold(Instruction& instruction) {
    switch (instruction.opcode) {
      case Opcode::Move: note_copy(instruction); return false;
      case Opcode::JumpUnless: return fold_branch(instruction);
      case Opcode::GetAttr: return fold_attribute(instruction);
      default: return fold_computation(instruction);
    }
  }

  // The register may have other definitions now, and lose them when a later branch turns out dead.
  // A source that is defined further down may yet be folded away.
  void note_copy(const Instruction& move) {
    const Operand source = move.inputs[0];
    if (source.is_constant() || (definitions_[source.index()] == 1 && is_swept_[source.index()]))
      copies_[move.outputs[0]] = source;
  }

  bool fold_branch(Instruction& branch) {
    const Value* condition = state_.stable_value(unit_, branch.inputs[0]);
    if (condition == nullptr || !condition->is_bool()) return false;
    if (condition->as_bool()) return true;
    branch.opcode = Opcode::Jump;
    branch.inputs.clear();
    return false;
  }

  bool fold_attribute(const Instruction& read) {
    if (read.inputs[0].is_register() || definitions_[read.outputs[0]] != 1) return false;
    const Value* value = frozen_.read(unit_.constants[read.inputs[0].index()], read.index);
    if (value != nullptr) copies_[read.outputs[0]] = unit_.add_constant(*value);
    return value != nullptr;
  }

  bool fold_computation(const Instruction& instruction) {
    if (instruction.info().flow != OpcodeInfo::Flow::Next) return false;
    const Operator* callee = unit_.callee(instruction);
    const bool reads_contents = callee == nullptr || !callee->row().has(Trait::ComparesIdentity);
    SmallVector<const Value*, 12> inputs;
    for (const Operand input : instruction.inputs) {
      if (input.is_register() || (reads_contents && state_.stable_value(unit_, input) == nullptr))
        return false;
      inputs.push_back(&unit_.constants[input.index()]);
    }
    for (size_t i = 0; i < instruction.outputs.size(); ++i) {
      const Register output = instruction.outputs[i];
      if (definitions_[output] != 1) return false;
      // Known in advance for most, which saves computing a large result only to drop it.
      const TypeKind kind =
          callee != nullptr ? callee->schema().results[i].type.kind() : TypeKind::Any;
      if ((kind == TypeKind::Tensor || kind == TypeKind::List) && !may_be_shared(output))
        return false;
    }

    std::optional<std::vector<Value>> results = evaluator_.evaluate(instruction, inputs);
    if (!results) return false;
    for (size_t i = 0; i < results->size(); ++i) {
      const Value& result = (*results)[i];
      if (identity_of(result) != nullptr && !may_be_shared(instruction.outputs[i])) return false;
    }
    for (size_t i = 0; i < results->size(); ++i) {
      copies_[instruction.outputs[i]] = unit_.add_constant(std::move((*results)[i]));
    }
    return true;
  }

  // Whether every call may be given the same tensor or container in this register.
  bool may_be_shared(Register output) const {
    return mutable_registers_ != nullptr && !(*mutable_registers_)[output];
  }

  Evaluator& evaluator_;
  Unit& unit_;
  Function& function_;
  const FrozenAttributes& frozen_;
  const std::vector<bool>* mutable_registers_;
  const MutableState everything_ = MutableState::everything();
  const MutableState& state_;
  std::vector<uint32_t> definitions_;
  std::vector<bool> is_swept_;  // Whether the sweep has passed a definition of the register.
  // What a register is a copy of. It counts only while the register has one definition.
  std::vector<std::optional<Operand>> copies_;
  std::vector<bool> kept_;
};

}  // namespace

void fold_constants(Evaluator& evaluator, Unit& unit, uint32_t function_index,
                    const FrozenAttributes& frozen, const Mutations* mutations) {
  Folder(evaluator, unit, function_index, frozen, mutations).run();
}

}  // namespace litevm
