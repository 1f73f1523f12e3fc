// A function as PyTorch's lite interpreter has it: code for a stack machine with registers beside
// it.
#pragma once

#include <litevm/value.h>

#include <array>
#include <optional>
#include <string>
#include <vector>

namespace litevm {

// The name in a zip and the number in a flatbuffer.
#define LITEVM_STACK_OPCODES(X)                                                                    \
  X(Op, "OP", 0)                                                                                   \
  X(OpN, "OPN", 1) X(Load, "LOAD", 2) X(Move, "MOVE", 3) X(StoreN, "STOREN", 4)                    \
      X(Store, "STORE", 5) X(Drop, "DROP", 6) X(DropRegister, "DROPR", 7) X(                       \
          LoadConstant, "LOADC", 8) X(JumpIfFalse, "JF", 9) X(Jump, "JMP", 10) X(Loop, "LOOP", 11) \
          X(Return, "RET", 12) X(InterfaceCall, "INTERFACE_CALL", 20) X(GetAttr, "GET_ATTR", 21)   \
              X(SetAttr, "SET_ATTR", 22) X(ListUnpack, "LIST_UNPACK", 23) X(TupleConstruct,        \
                                                                            "TUPLE_CONSTRUCT", 24) \
                  X(NamedTupleConstruct, "NAMED_TUPLE_CONSTRUCT", 25) X(                           \
                      ListConstruct, "LIST_CONSTRUCT", 26) X(DictConstruct, "DICT_CONSTRUCT", 27)  \
                      X(CreateObject, "CREATE_OBJECT", 28) X(IsInstance, "ISINSTANCE", 29) X(      \
                          TupleSlice, "TUPLE_SLICE", 30) X(TupleIndex, "TUPLE_INDEX", 31)          \
                          X(RaiseException, "RAISE_EXCEPTION", 32) X(DictIndex, "DICT_INDEX", 33)  \
                              X(UncheckedCast, "UNCHECKED_CAST", 34) X(Is, "__IS__", 35)           \
                                  X(Uninitialized, "UN_INITIALIZED", 36) X(IsNot, "__ISNOT__", 37) \
                                      X(Format, "FORMAT", 38) X(Device, "DEVICE", 39)              \
                                          X(DType, "DTYPE", 40) X(Dim, "DIM", 41)                  \
                                              X(Not, "__NOT__", 42) X(ToList, "TO_LIST", 43)       \
                                                  X(NumToTensor, "NUM_TO_TENSOR", 44)              \
                                                      X(IsCuda, "IS_CUDA", 45) X(Warn, "WARN", 47)

enum class StackOpcode : uint8_t {
#define LITEVM_ENUMERATOR(name, spelling, code) name = (code),
  LITEVM_STACK_OPCODES(LITEVM_ENUMERATOR)
#undef LITEVM_ENUMERATOR
};

inline constexpr std::array kStackOpcodeNames{
#define LITEVM_NAMED(name, spelling, code) \
  std::pair<StackOpcode, std::string_view>{StackOpcode::name, spelling},
    LITEVM_STACK_OPCODES(LITEVM_NAMED)
#undef LITEVM_NAMED
};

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
};

}  // namespace litevm
