#include <algorithm>
#include <map>

#include "bytecode/assembly.h"
#include "core/scanner.h"

namespace litevm {
namespace {

class Assembler {
 public:
  Assembler(Unit& unit, const Registry& registry) : unit_(unit), registry_(registry) {}

  void read_line(std::string_view source) {
    Scanner line(source);
    if (is_finished(line)) return;
    if (line.accept("method ")) {
      begin_function(text("{}.{}", unit_.root.as_object().class_name, line.word()), line);
    } else if (line.accept("function ")) {
      begin_function(std::string(line.word(".")), line);
    } else if (const std::string_view first = line.word(":."); first.ends_with(':')) {
      labels_[first.substr(0, first.size() - 1)] = static_cast<uint32_t>(function_.code.size());
    } else {
      read_instruction(first, line);
    }
    if (!is_finished(line)) line.reject("the end of the line");
  }

  void end_function() {
    for (const auto& [position, label] : jumps_) {
      LITEVM_CHECK_AS(Load, labels_.contains(label), "there is no label '{}'", label);
      function_.code[position].target = labels_[label];
    }
    function_.register_count = static_cast<uint32_t>(registers_.size());
    if (!function_.name.empty()) unit_.add_function(std::move(function_));
    function_ = {};
    registers_.clear();
    labels_.clear();
    jumps_.clear();
  }

 private:
  static bool is_finished(Scanner& line) { return line.at_end() || line.peek() == '#'; }

  Register register_named(std::string_view name) {
    return registers_.try_emplace(name, registers_.size()).first->second;
  }

  void begin_function(std::string name, Scanner& line) {
    end_function();
    function_.name = std::move(name);
    function_.signature.name = function_.short_name();
    register_named("self");
    line.expect("(");
    while (!line.accept(")")) {
      if (registers_.size() > 1) line.expect(",");
      const std::string_view parameter = line.word();
      register_named(parameter);
      function_.signature.parameters.push_back({.name = std::string(parameter)});
    }
    function_.parameter_count = static_cast<uint32_t>(registers_.size());
  }

  void read_instruction(std::string_view word, Scanner& line) {
    Instruction instruction{.origin = static_cast<uint32_t>(function_.code.size())};
    if (line.peek() == ',' || line.peek() == '=') {
      instruction.outputs.push_back(register_named(word));
      while (line.accept(",")) instruction.outputs.push_back(register_named(line.word()));
      line.expect("=");
      word = line.word(":.");
    }
    read_operation(word, line, instruction);

    bool jumps = line.accept("->");
    while (!jumps && !is_finished(line)) {
      if (!instruction.inputs.empty()) line.expect(",");
      instruction.inputs.push_back(read_operand(line));
      jumps = line.accept("->");
    }
    if (jumps != instruction.info().has_target())
      line.reject(jumps ? "no target" : "'->' and a label");
    if (jumps) jumps_.emplace_back(function_.code.size(), line.word());
    if (const Operator* callee = unit_.callee(instruction)) {
      fill_in_defaults(unit_, callee->schema(), instruction.inputs);
    }
    function_.code.push_back(std::move(instruction));
  }

  void read_operation(std::string_view word, Scanner& line, Instruction& instruction) {
    if (word.find("::") != std::string_view::npos) {
      instruction.opcode = Opcode::Call;
      instruction.index = unit_.add_operator(std::string(word), registry_);
      return;
    }
    const auto* const info =
        std::find_if(kOpcodes.begin(), kOpcodes.end(),
                     [&](const OpcodeInfo& each) { return each.mnemonic.view() == word; });
    LITEVM_CHECK_AS(Load, info != kOpcodes.end(), "there is no instruction '{}'", word);
    instruction.opcode = static_cast<Opcode>(info - kOpcodes.begin());
    if (instruction.opcode == Opcode::MakeTuple && line.peek() != '<') {
      instruction.index = unit_.add_type(TypeKind::Tuple);
    } else if (info->index != OpcodeInfo::Index::None) {
      line.expect("<");
      instruction.index = read_index(info->index, line.until('>'));
    }
  }

  uint32_t read_index(OpcodeInfo::Index kind, std::string_view source) {
    if (kind == OpcodeInfo::Index::Type) return unit_.add_type(Type::parse(source));
    if (kind == OpcodeInfo::Index::Operator)
      return unit_.add_operator(std::string(source), registry_);
    return static_cast<uint32_t>(Scanner(source).literal().as_int());
  }

  Operand read_operand(Scanner& line) {
    if (line.accept("$")) return Operand::constant(static_cast<uint32_t>(line.literal().as_int()));
    if (const char next = line.peek(); next < 'a' || next > 'z')
      return unit_.add_constant(line.literal());
    const Operand operand = Operand::in_register(register_named(line.word()));
    return line.accept("!") ? operand.as_last_use() : operand;
  }

  Unit& unit_;
  const Registry& registry_;
  Function function_;
  std::map<std::string_view, Register> registers_;
  std::map<std::string_view, uint32_t> labels_;
  std::vector<std::pair<size_t, std::string_view>> jumps_;
};

}  // namespace

Unit assemble(std::string_view source, const Registry& registry, Value root,
              std::vector<Value> constants) {
  Unit unit;
  unit.root = std::move(root);
  unit.constants = std::move(constants);
  Assembler assembler(unit, registry);
  while (!source.empty()) {
    const size_t length = std::min(source.find('\n'), source.size());
    assembler.read_line(source.substr(0, length));
    source.remove_prefix(std::min(length + 1, source.size()));
  }
  assembler.end_function();
  return unit;
}

}  // namespace litevm
