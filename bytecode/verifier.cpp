#include "bytecode/verifier.h"

#include "bytecode/flow_graph.h"
#include "core/budget.h"

namespace litevm {
namespace {

size_t index_limit(const Unit& unit, OpcodeInfo::Index kind) {
  switch (kind) {
    case OpcodeInfo::Index::Operator: return unit.operators.size();
    case OpcodeInfo::Index::Prepared: return unit.prepared.size();
    case OpcodeInfo::Index::Type: return unit.types.size();
    case OpcodeInfo::Index::Slot: return kMaxSlots;
    case OpcodeInfo::Index::None: break;
  }
  return 1;
}

void verify_call(const Schema& schema, const Instruction& call) {
  const size_t declared = schema.arguments.size();
  LITEVM_CHECK(schema.is_variadic ? call.inputs.size() >= declared : call.inputs.size() == declared,
               "{} takes {} argument(s), not {}", schema.full_name(), declared, call.inputs.size());
  LITEVM_CHECK(call.outputs.size() == schema.results.size(), "{} gives {} result(s), not {}",
               schema.full_name(), schema.results.size(), call.outputs.size());
}

void verify_container(const Unit& unit, const Instruction& instruction, TypeKind expected) {
  const Type& type = unit.types[instruction.index];
  LITEVM_CHECK(type.kind() == expected, "cannot build a value of type {}", type);
  if (expected == TypeKind::Dict)
    LITEVM_CHECK(instruction.inputs.size() % 2 == 0, "a key has no value");
  if (expected == TypeKind::Tuple && !type.name().empty()) {
    LITEVM_CHECK(type.arguments().size() == instruction.inputs.size(), "{} has {} field(s), not {}",
                 type, type.arguments().size(), instruction.inputs.size());
  }
}

void verify_instruction(const Unit& unit, const Function& function,
                        const Instruction& instruction) {
  const OpcodeInfo& info = instruction.info();
  LITEVM_CHECK(info.outputs.allows(instruction.outputs.size()), "cannot have {} output(s)",
               instruction.outputs.size());
  LITEVM_CHECK(info.inputs.allows(instruction.inputs.size()), "cannot have {} input(s)",
               instruction.inputs.size());
  LITEVM_CHECK(instruction.index < index_limit(unit, info.index), "index {} is out of range",
               instruction.index);
  LITEVM_CHECK(!info.has_target() || instruction.target < function.code.size(),
               "target {} is outside the function", instruction.target);
  for (const Register output : instruction.outputs) {
    LITEVM_CHECK(output < function.register_count, "register {} is out of range", output);
  }
  for (const Operand input : instruction.inputs) {
    LITEVM_CHECK(
        input.index() < (input.is_constant() ? unit.constants.size() : function.register_count),
        "{} {} is out of range", input.is_constant() ? "constant" : "register", input.index());
    LITEVM_CHECK(!input.is_constant() || !input.is_last_use(), "a constant cannot be consumed");
  }

  if (const Operator* callee = unit.callee(instruction)) verify_call(callee->schema(), instruction);
  switch (instruction.opcode) {
    case Opcode::MakeList: return verify_container(unit, instruction, TypeKind::List);
    case Opcode::MakeTuple: return verify_container(unit, instruction, TypeKind::Tuple);
    case Opcode::MakeDict: return verify_container(unit, instruction, TypeKind::Dict);
    case Opcode::MakeObject: return verify_container(unit, instruction, TypeKind::Class);
    default: return;
  }
}

void verify_function(const Unit& unit, const Function& function) {
  LITEVM_CHECK_AS(Load, function.parameter_count >= 1, "{} has no `self` parameter", function.name);
  LITEVM_CHECK_AS(Load,
                  function.parameter_count <= function.register_count &&
                      function.register_count <= kMaxRegisters,
                  "{} cannot have {} registers", function.name, function.register_count);
  LITEVM_CHECK_AS(Load, !function.code.empty() && !function.code.back().info().falls_through(),
                  "{} runs off the end of its code", function.name);
  for (size_t i = 0; i < function.code.size(); ++i) {
    try {
      verify_instruction(unit, function, function.code[i]);
    } catch (const Error& error) {
      fail(ErrorKind::Load, "{}, instruction {} ({}): {}", function.name, i,
           function.code[i].info().mnemonic.view(), error.message());
    }
  }
  const std::vector<BasicBlock> blocks = analyze_flow(function);
  for (const Register needed : blocks.front().live_in) {
    LITEVM_CHECK_AS(Load, needed < function.parameter_count,
                    "{} may read register {} before writing it", function.name, needed);
  }
}

}  // namespace

void verify(const Unit& unit) {
  LITEVM_CHECK_AS(Load, unit.root.is_object(), "the top module is a {}, not an object",
                  unit.root.type());
  for (const Function& function : unit.functions) {
    Budget::check_time();
    verify_function(unit, function);
  }
}

void check_instruction_count(uint64_t count) {
  LITEVM_CHECK_AS(Limit, count <= Budget::limits().instructions,
                  "it has {} instructions, and the limit is {}", count,
                  Budget::limits().instructions);
}

void check_code_size(const Unit& unit) {
  uint64_t instructions = 0;
  for (const Function& function : unit.functions) {
    instructions += function.code.size();
    LITEVM_CHECK_AS(Limit, function.register_count <= Budget::limits().registers,
                    "{} has {} registers, and the limit is {}", function.name,
                    function.register_count, Budget::limits().registers);
  }
  check_instruction_count(instructions);
}

}  // namespace litevm
