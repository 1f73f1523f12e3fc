// One instruction of the register code that every file format is lowered to.
#pragma once

#include <array>
#include <cstdint>

#include "bytecode/table_text.h"
#include "core/small_vector.h"

namespace litevm {

using Register = uint32_t;

// What an instruction reads: a register of the frame, or a constant of the Unit.
class Operand {
 public:
  Operand() = default;
  static Operand in_register(Register index) { return Operand(index << 2); }
  static Operand constant(uint32_t index) { return Operand(index << 2 | kConstant); }

  uint32_t index() const { return bits_ >> 2; }
  bool is_constant() const { return (bits_ & kConstant) != 0; }
  bool is_register() const { return !is_constant(); }
  bool is(Register index) const { return is_register() && this->index() == index; }

  // Nothing reads the register after this, so the instruction may take its value.
  bool is_last_use() const { return (bits_ & kLastUse) != 0; }
  Operand as_last_use() const { return Operand(bits_ | kLastUse); }
  // The same use of another register.
  Operand renamed(Register index) const { return Operand(index << 2 | (bits_ & kLastUse)); }

  friend bool operator==(Operand, Operand) = default;

 private:
  static constexpr uint32_t kConstant = 1;
  static constexpr uint32_t kLastUse = 2;
  explicit Operand(uint32_t bits) : bits_(bits) {}

  uint32_t bits_;
};

enum class Opcode : uint8_t {
#define LITEVM_OPCODE(name, ...) name,
#include "bytecode/opcodes.def"
#undef LITEVM_OPCODE
};

struct OpcodeInfo {
  struct Count {
    static constexpr uint8_t kNoMost = UINT8_MAX;
    bool allows(size_t count) const { return least <= count && (count <= most || most == kNoMost); }

    uint8_t least;
    uint8_t most;
  };
  static constexpr Count between(uint8_t least, uint8_t most) { return {least, most}; }
  static constexpr Count exactly(uint8_t count) { return {count, count}; }
  static constexpr Count at_least(uint8_t count) { return {count, Count::kNoMost}; }
  static constexpr Count any() { return at_least(0); }

  enum class Index : uint8_t { None, Operator, Prepared, Slot, Type };
  enum class Flow : uint8_t { Next, Branch, Jump, Stop };

  static constexpr auto table() {
    return std::array{
#define LITEVM_OPCODE(name, ...) OpcodeInfo{__VA_ARGS__},
#include "bytecode/opcodes.def"
#undef LITEVM_OPCODE
    };
  }

  bool has_target() const {
    return flow == Flow::Branch || flow == Flow::Jump;
  }
  bool falls_through() const {
    return flow == Flow::Next || flow == Flow::Branch;
  }

  TableText<12> mnemonic;
  Count outputs;
  Count inputs;
  Index index;
  Flow flow;
};

inline constexpr auto kOpcodes = OpcodeInfo::table();

using Registers = SmallVector<Register, 2>;
using Operands = SmallVector<Operand, 4>;

struct Instruction {
  const OpcodeInfo& info() const { return kOpcodes[static_cast<size_t>(opcode)]; }

  Opcode opcode = Opcode::Move;
  Registers outputs;
  Operands inputs;
  uint32_t index = 0;
  uint32_t target = 0;  // A position in the same function.
  // The position of the file's instruction that this one came from, which is the key to its debug
  // handle and so to its source line and chain of inlined calls.
  uint32_t origin = 0;
};

}  // namespace litevm
