// A whole program in register form: its functions, and the tables that their instructions index.
#pragma once

#include <litevm/program.h>

#include <memory>
#include <string>
#include <unordered_map>
#include <vector>

#include "bytecode/instruction.h"
#include "core/registry.h"

namespace litevm {

constexpr uint32_t kMaxRegisters = 1U << 24;
constexpr uint32_t kMaxSlots = 1U << 20;

struct Function {
  // "__torch__.Net" and "forward" for "__torch__.Net.forward".
  std::string_view class_name() const;
  std::string_view short_name() const { return last_component(name); }

  std::string name;
  MethodSignature signature;
  // The first registers hold the arguments, starting with `self`.
  uint32_t parameter_count = 0;
  uint32_t register_count = 0;
  std::vector<Instruction> code;
  // Missing operators that the file names beyond an Unavailable instruction.
  std::vector<uint32_t> undecoded_operators;
};

// An operator has one entry, and one more for each Shortcut through it.
struct OperatorEntry {
  std::string name;                            // "aten::add.Tensor"
  std::shared_ptr<const Operator> resolved;    // Null if this build lacks it.
  std::shared_ptr<const Shortcut> shortcut{};  // Tried first, if there is one.
};

struct PreparedEntry {
  std::string description;  // "aten::conv2d + aten::batch_norm + aten::relu_"
  std::shared_ptr<const PreparedOp> prepared;
};

class Unit {
 public:
  Operand add_constant(Value value);
  uint32_t add_type(Type type);
  // Each name is added, and looked up, once.
  uint32_t add_operator(const std::string& name, const Registry& registry);
  void add_function(Function function);

  // Null if there is none.
  const Function* find_function(std::string_view class_name, std::string_view short_name) const;
  // Whether an app may call it: it belongs to the root and is not part of pickling.
  bool is_method(const Function& function) const;
  // The operator of a Call. Null for any other instruction, and if this build lacks it.
  const Operator* callee(const Instruction& instruction) const {
    return instruction.opcode == Opcode::Call ? operators[instruction.index].resolved.get()
                                              : nullptr;
  }

  Value root;  // The top module, an object.
  std::vector<Function> functions;
  std::vector<Value> constants;
  std::vector<Type> types;
  std::vector<OperatorEntry> operators;
  std::vector<PreparedEntry> prepared;

 private:
  std::unordered_map<std::string, uint32_t> operator_indices_;
  std::unordered_map<std::string, uint32_t> function_indices_;
};

// Appends the defaults of the arguments that a call leaves out. `out` arguments are never left out,
// so the defaults go in before them.
void fill_in_defaults(Unit& unit, const Schema& schema, Operands& inputs);

}  // namespace litevm
