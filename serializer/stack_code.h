// A function as PyTorch's lite interpreter has it: code for a stack machine with registers beside
// it.
#pragma once

#include <litevm/value.h>

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "bytecode/table_text.h"

namespace litevm {

enum class StackOpcode : uint8_t {
#define LITEVM_STACK_OPCODE(name, spelling, code) name = (code),
#include "serializer/stack_opcodes.def"
#undef LITEVM_STACK_OPCODE
};

struct NamedStackOpcode {
  StackOpcode opcode;
  TableText<21> spelling;
};
inline constexpr std::array kStackOpcodeNames{
#define LITEVM_STACK_OPCODE(name, spelling, code) NamedStackOpcode{StackOpcode::name, spelling},
#include "serializer/stack_opcodes.def"
#undef LITEVM_STACK_OPCODE
};

// Empty for a code that is no opcode.
constexpr std::string_view spelling_of(StackOpcode opcode) {
  for (const auto& [known, spelling] : kStackOpcodeNames) {
    if (known == opcode) return spelling.view();
  }
  return {};
}

struct StackInstruction {
  StackOpcode opcode;
  int32_t x;
  int32_t n;
};

struct StackOperator {
  std::string full_name() const { return overload.empty() ? name : name + "." + overload; }

  std::string name;
  std::string overload;
  // How many arguments are on the stack; the schema's defaults supply the rest. -1 if not stated.
  int32_t specified_arguments = -1;
};

struct StackArgument {
  std::string name;
  std::string type;
  Value default_value;  // None also where there is no default.
};

struct StackSchema {
  std::vector<StackArgument> arguments;  // Starting with `self`.
  std::vector<StackArgument> results;
};

struct StackFunction {
  std::string name;  // Qualified.
  std::vector<StackInstruction> code;
  std::vector<StackOperator> operators;
  std::vector<Value> constants;
  std::vector<std::string> types;
  int64_t register_count = 0;
  std::optional<StackSchema> schema;
  // One for each instruction, or none. A zip keeps them apart, and gives them for FileParts::All.
  std::vector<int64_t> debug_handles;
};

}  // namespace litevm
