// Appends register code to the function that a method of an ExecuTorch program becomes.
#pragma once

#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "bytecode/unit.h"
#include "core/shape.h"

namespace litevm::pte {

// What the file says of a tensor. A damaged file may be wrong, so these may choose between
// operators, which check their own inputs, and must never size a read or a write.
struct TensorFacts {
  DType dtype = DType::Float32;
  Dims sizes;  // The largest, unless it is static.
  bool is_static = false;
};

using FactsByRegister = std::unordered_map<Register, TensorFacts>;

class Emitter {
 public:
  // `allowance` is how many more instructions and operands the whole file may be lowered to.
  Emitter(Unit& unit, const Registry& registry, uint32_t parameter_count, uint64_t& allowance);

  // The position of the file's instruction that the next ones come from.
  void set_origin(uint32_t position) { origin_ = position; }
  // Throws once the file has cost more work than its size explains.
  void spend(uint64_t amount);

  Operand constant(Value value);
  Operand ints(IntSpan numbers);
  Operand list(const Type& element, const Operands& items);
  Operand tuple(Operands items);
  Operands unpack(Operand list, size_t count);
  // Null for a register. Adding a constant invalidates it.
  const Value* known(Operand operand) const;

  // Null if this build lacks it. Names in `litevm::` are those of intrinsics.h.
  std::shared_ptr<const Operator> find(const std::string& name);
  // Defaults are filled in. An operator that this build lacks is reported when the load ends.
  Operand call(const std::string& name, Operands inputs);
  Operands call(const std::string& name, Operands inputs, size_t results);

  void describe(Operand operand, TensorFacts facts);

  Register new_register();
  void move(Register to, Operand from);
  // These run once, before all the rest.
  Operand attribute_at_entry(uint32_t slot);
  Operand call_at_entry(const std::string& name, Operands inputs);

  // A label may be jumped to before it is placed.
  void place_label(uint32_t label);
  void jump(uint32_t label);
  void jump_unless(Operand condition, uint32_t label);

  // Ends the code. A register that some path reads before it is written starts with its value in
  // `initial`, or else as None.
  FactsByRegister finish(Operand result, const std::unordered_map<Register, Value>& initial,
                         Function& function);

 private:
  Operands emit(Opcode opcode, Operands inputs, size_t results, uint32_t index = 0);
  Operand move_to_entry(Operand result);
  void emit_jump(Opcode opcode, Operands inputs, uint32_t label);

  Unit& unit_;
  const Registry& registry_;
  uint64_t& allowance_;
  uint32_t parameter_count_;
  uint32_t register_count_;
  uint32_t origin_ = 0;
  std::vector<Instruction> entry_;
  std::vector<Instruction> body_;
  std::unordered_map<uint32_t, uint32_t> labels_;  // Positions in `body_`.
  std::vector<uint32_t> jumps_to_labels_;
  std::unordered_map<std::string, std::shared_ptr<const Operator>> found_;
  FactsByRegister facts_;
};

}  // namespace litevm::pte
