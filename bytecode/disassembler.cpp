#include <algorithm>
#include <cmath>

#include "bytecode/assembly.h"

namespace litevm {
namespace {

constexpr size_t kLongestLiteral = 48;

// Whether the assembler would read the value's repr() back as the same value.
bool is_literal(const Value& value, const std::string& repr) {
  if (repr.size() > kLongestLiteral || repr.find("\\x") != std::string::npos) return false;
  if (value.is_float()) return std::isfinite(value.as_float());
  if (value.is_list()) {
    return value.as_list().element_type().kind() == TypeKind::Int && value.type().accepts(value);
  }
  return value.is_none() || value.is_bool() || value.is_int() || value.is_str();
}

std::string register_name(Register index) {
  return index == 0 ? "self" : text("r{}", index);
}

class Line {
 public:
  Line(const Unit& unit, const Instruction& instruction) : unit_(unit) {
    const char* separator = "";
    for (const Register output : instruction.outputs) {
      code_ += std::exchange(separator, ", ") + register_name(output);
    }
    if (!instruction.outputs.empty()) code_ += " = ";
    add_operation(instruction);
    separator = " ";
    for (const Operand input : instruction.inputs)
      code_ += std::exchange(separator, ", ") + operand(input);
    if (instruction.info().has_target()) code_ += text(" -> L{}", instruction.target);
  }

  std::string str() const {
    return text("  {}{}{}\n", code_, notes_.empty() ? "" : "  # ", notes_);
  }

 private:
  void add_operation(const Instruction& instruction) {
    if (instruction.opcode == Opcode::Call) {
      code_ += unit_.operators[instruction.index].name;
      if (unit_.operators[instruction.index].shortcut != nullptr) note("with a shortcut");
      return;
    }
    code_ += instruction.info().mnemonic.view();
    switch (instruction.info().index) {
      case OpcodeInfo::Index::None: break;
      case OpcodeInfo::Index::Operator:
        code_ += text("<{}>", unit_.operators[instruction.index].name);
        break;
      case OpcodeInfo::Index::Type:
        if (const Type& type = unit_.types[instruction.index]; type != Type(TypeKind::Tuple)) {
          code_ += text("<{}>", type);
        }
        break;
      case OpcodeInfo::Index::Prepared:
        note(unit_.prepared[instruction.index].description);
        [[fallthrough]];
      case OpcodeInfo::Index::Slot: code_ += text("<{}>", instruction.index); break;
    }
  }

  std::string operand(Operand input) {
    if (input.is_register()) return register_name(input.index()) + (input.is_last_use() ? "!" : "");
    const Value& value = unit_.constants[input.index()];
    std::string repr = value.repr();
    if (is_literal(value, repr)) return repr;
    if (repr.size() > kLongestLiteral) repr = value.type().str();
    note(text("${} = {}", input.index(), repr));
    return text("${}", input.index());
  }

  void note(const std::string& remark) { notes_ += notes_.empty() ? remark : "; " + remark; }

  const Unit& unit_;
  std::string code_;
  std::string notes_;
};

}  // namespace

std::string disassemble(const Unit& unit, const Function& function, const Annotator& annotate) {
  std::string listing = unit.is_method(function) ? text("method {}(", function.short_name())
                                                 : text("function {}(", function.name);
  for (Register r = 1; r < function.parameter_count; ++r)
    listing += (r > 1 ? ", " : "") + register_name(r);
  listing += ")\n";

  std::vector<bool> is_target(function.code.size());
  for (const Instruction& instruction : function.code) {
    if (instruction.info().has_target()) is_target[instruction.target] = true;
  }
  std::string last_comment;
  for (size_t i = 0; i < function.code.size(); ++i) {
    if (is_target[i]) listing += text("L{}:\n", i);
    const std::string comment = annotate ? annotate(function.code[i]) : "";
    if (!comment.empty() && std::exchange(last_comment, comment) != comment) {
      listing += text("  # {}\n", comment);
    }
    listing += Line(unit, function.code[i]).str();
  }
  return listing;
}

}  // namespace litevm
