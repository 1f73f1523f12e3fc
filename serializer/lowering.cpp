#include "serializer/lowering.h"

#include <algorithm>
#include <map>

#include "bytecode/verifier.h"
#include "serializer/code_builder.h"
#include "serializer/signature.h"
#include "serializer/upgraders.h"

namespace litevm {
namespace {

using S = StackOpcode;

// One instruction can name any number of results or types. Real code goes on to use them, so their
// total is held in proportion to its length.
constexpr int64_t kFanOutPerInstruction = 16;
constexpr int64_t kSpareFanOut = 4096;

struct Intrinsic {
  TableText<31> name;
  StackOpcode opcode;
};

// Older versions call these as operators, and version 8 has an opcode for each.
constexpr std::array<Intrinsic, 12> kIntrinsics{{
    {"prim::TupleIndex", S::TupleIndex},
    {"prim::RaiseException", S::RaiseException},
    {"prim::Uninitialized", S::Uninitialized},
    {"prim::TupleUnpack", S::ListUnpack},
    {"prim::unchecked_cast", S::UncheckedCast},
    {"prim::unchecked_unwrap_optional", S::UncheckedCast},
    {"aten::__getitem__.Dict_str", S::DictIndex},
    {"aten::__getitem__.Dict_int", S::DictIndex},
    {"aten::__getitem__.Dict_bool", S::DictIndex},
    {"aten::__getitem__.Dict_float", S::DictIndex},
    {"aten::__getitem__.Dict_complex", S::DictIndex},
    {"aten::__getitem__.Dict_Tensor", S::DictIndex},
}};

struct OpcodeAsOperator {
  StackOpcode opcode;
  TableText<24> name;
  int8_t inputs;  // -1: as many as the instruction says.
  uint8_t results;
};

constexpr std::array<OpcodeAsOperator, 11> kOpcodesAsOperators{{
    {S::Is, "aten::__is__", 2, 1},
    {S::IsNot, "aten::__isnot__", 2, 1},
    {S::Not, "aten::__not__", 1, 1},
    {S::Dim, "aten::dim", 1, 1},
    {S::Device, "prim::device", 1, 1},
    {S::DType, "prim::dtype", 1, 1},
    {S::IsCuda, "prim::is_cuda", 1, 1},
    {S::ToList, "prim::tolist", 3, 1},
    {S::NumToTensor, "prim::NumToTensor.Scalar", 1, 1},
    {S::Format, "aten::format", -1, 1},
    {S::Warn, "aten::warn", 2, 0},
}};

template <class T>
const T& entry(const std::vector<T>& table, int64_t index, std::string_view what) {
  LITEVM_CHECK_AS(Load, index >= 0 && index < std::ssize(table),
                  "there is no {} {}; the function has {}", what, index, table.size());
  return table[index];
}

// Without its schema, how many values an operator takes and leaves is not known for certain.
enum class MissingOperators : bool { GuessArity, EndTheCode };

class FunctionLowering {
 public:
  FunctionLowering(Unit& unit, const Registry& registry, int64_t operator_version,
                   const StackFunction& source, Function& function, MissingOperators missing)
      : unit_(unit),
        registry_(registry),
        source_(source),
        function_(function),
        missing_(missing),
        code_(static_cast<uint32_t>(function.signature.parameters.size() + 1), find_loop_heads()),
        none_(unit.add_constant({})),
        plain_tuple_(unit.add_type(TypeKind::Tuple)) {
    for (const Value& constant : source.constants)
      constants_.push_back(unit.add_constant(constant));
    for (const std::string& annotation : source.types)
      types_.push_back(unit.add_type(Type::parse(annotation)));
    for (const StackOperator& each : source.operators) {
      operators_.push_back(resolve(upgraded(each, operator_version)));
    }
  }

  void run() {
    for (position_ = 0; position_ < source_.code.size(); ++position_) {
      try {
        if (code_.enter(position_)) lower(source_.code[position_]);
      } catch (const Error& error) {
        fail(ErrorKind::Load, "instruction {}: {}", position_, error.message());
      }
    }
    code_.finish(function_);
  }

 private:
  struct Callee {
    std::optional<StackOpcode> intrinsic;
    uint32_t index = 0;
    int32_t specified_arguments = -1;
  };

  std::vector<bool> find_loop_heads() const {
    std::vector<bool> heads(source_.code.size());
    for (int64_t i = 0; i < std::ssize(source_.code); ++i) {
      const StackInstruction& each = source_.code[i];
      if (each.opcode == S::Jump && each.x <= 0 && i + each.x >= 0) heads[i + each.x] = true;
    }
    return heads;
  }

  Callee resolve(const StackOperator& source) {
    const std::string name = source.full_name();
    Callee callee{.specified_arguments = source.specified_arguments};
    for (const auto& [intrinsic_name, opcode] : kIntrinsics) {
      if (name == intrinsic_name.view()) callee.intrinsic = opcode;
    }
    if (callee.intrinsic) return callee;
    callee.index = unit_.add_operator(name, registry_);
    if (missing_ == MissingOperators::EndTheCode && !unit_.operators[callee.index].resolved) {
      function_.undecoded_operators.push_back(callee.index);
    }
    return callee;
  }

  void lower(StackInstruction instruction) {
    const auto [opcode, x, n] = instruction;
    const auto type = [&](int64_t index) { return entry(types_, index, "type"); };
    switch (opcode) {
      case S::Op: return call(entry(operators_, x, "operator"), std::nullopt);
      case S::OpN: return call(entry(operators_, x, "operator"), n);
      case S::Load:
      case S::Move: return load(x);
      case S::Store: return store(x, code_.pop(1));
      case S::StoreN: return store(x, code_.pop(n));
      case S::Drop: code_.pop(); return;
      case S::DropRegister:
      case S::UncheckedCast: return;
      case S::LoadConstant: return code_.push(entry(constants_, x, "constant"));
      case S::Uninitialized: return code_.push(none_);
      case S::JumpIfFalse: return code_.emit_jump(Opcode::JumpUnless, code_.pop(1), target(x));
      case S::Jump: return code_.emit_jump(Opcode::Jump, {}, target(x));
      case S::Loop: return loop(target(x), n);
      case S::Return: return code_.emit(Opcode::Return, code_.pop(1), 0);
      case S::RaiseException: return code_.emit(Opcode::Raise, code_.pop(2), 0);
      case S::GetAttr: return code_.emit(Opcode::GetAttr, code_.pop(1), 1, x);
      case S::SetAttr: return code_.emit(Opcode::SetAttr, code_.pop(2), 0, x);
      case S::ListUnpack: return unpack(x);
      case S::TupleConstruct: return code_.emit(Opcode::MakeTuple, code_.pop(x), 1, plain_tuple_);
      case S::NamedTupleConstruct: return code_.emit(Opcode::MakeTuple, code_.pop(n), 1, type(x));
      case S::ListConstruct: return code_.emit(Opcode::MakeList, code_.pop(n), 1, type(x));
      case S::DictConstruct: return code_.emit(Opcode::MakeDict, code_.pop(n), 1, type(x));
      case S::CreateObject: return code_.emit(Opcode::MakeObject, {}, 1, type(x));
      case S::TupleIndex:
      case S::DictIndex: return code_.emit(Opcode::GetItem, code_.pop(2), 1);
      case S::TupleSlice:
        return code_.emit(Opcode::SliceTuple,
                          {code_.pop(), unit_.add_constant(x), unit_.add_constant(n)}, 1);
      case S::IsInstance: return is_instance(x, n);
      case S::InterfaceCall: return call_method(entry(constants_, x, "constant"), n);
      default: return call_for_opcode(opcode, x);
    }
  }

  uint32_t target(int64_t distance) const {
    const int64_t position = position_ + distance;
    LITEVM_CHECK_AS(Load, position >= 0 && position < std::ssize(source_.code),
                    "it jumps outside the function");
    return static_cast<uint32_t>(position);
  }

  // The exporter stores each of its registers once, so a local is just a name for an operand.
  void store(int64_t first, const Operands& values) {
    for (size_t i = 0; i < values.size(); ++i) {
      const int64_t index = first + static_cast<int64_t>(i);
      LITEVM_CHECK_AS(Load, index >= 1 && index <= source_.register_count,
                      "there is no register {}", index);
      LITEVM_CHECK_AS(Load, locals_.emplace(index, values[i]).second, "register {} is stored twice",
                      index);
    }
  }

  void load(int64_t index) {
    const auto found = locals_.find(index);
    LITEVM_CHECK_AS(Load, found != locals_.end(), "register {} is read before it is stored", index);
    code_.push(found->second);
  }

  void loop(uint32_t exit, int64_t count) {
    const Operands carried = code_.pop(count - 2);
    const Operands control = code_.pop(3);  // Trip, limit, condition.
    const Register next_trip = code_.new_register();
    for (const Operand each : carried) code_.push(each);
    code_.emit_jump(Opcode::Loop, control, exit, {next_trip});
    code_.pop(count - 2);
    for (const Operand each : {Operand::in_register(next_trip), control[1], control[0]})
      code_.push(each);
    for (const Operand each : carried) code_.push(each);
  }

  size_t fan_out(int64_t count) {
    LITEVM_CHECK_AS(Load, count >= 0 && count <= fan_out_left_,
                    "{} values are too many for a function of this length", count);
    fan_out_left_ -= count;
    return count;
  }

  void unpack(int32_t count) { code_.emit(Opcode::Unpack, code_.pop(1), fan_out(count)); }

  void is_instance(int64_t first, int64_t count) {
    std::vector<Type> candidates;
    candidates.reserve(fan_out(count));
    for (int64_t i = 0; i < count; ++i)
      candidates.push_back(unit_.types[entry(types_, first + i, "type")]);
    code_.emit(Opcode::IsInstance, code_.pop(1), 1,
               unit_.add_type({TypeKind::Union, std::move(candidates)}));
  }

  void call_method(Operand name, int64_t count) {
    Operands inputs = code_.pop(count);
    inputs.insert_at(0, name);
    code_.emit(Opcode::CallMethod, std::move(inputs), 1);
  }

  void call_for_opcode(StackOpcode opcode, int64_t x) {
    for (const OpcodeAsOperator& each : kOpcodesAsOperators) {
      if (each.opcode != opcode) continue;
      code_.emit(Opcode::Call, code_.pop(each.inputs < 0 ? x : each.inputs), each.results,
                 unit_.add_operator(std::string(each.name.view()), registry_));
      return;
    }
    fail(ErrorKind::Load, "opcode {} is not one of the lite interpreter's",
         static_cast<int>(opcode));
  }

  // Several results are always stored at once, by the next instruction. One that is jumped to is
  // instead storing the results of an `if`.
  int32_t count_results_stored_next() const {
    if (position_ + 1 == source_.code.size() || code_.is_jumped_to(position_ + 1)) return 1;
    const StackInstruction& next = source_.code[position_ + 1];

    return next.opcode == S::StoreN ? next.n : 1;
  }

  void call(const Callee& callee, std::optional<int64_t> count) {
    if (callee.intrinsic == S::ListUnpack) return unpack(count_results_stored_next());
    if (callee.intrinsic == S::RaiseException && !has_class_name(callee)) code_.push(none_);
    if (callee.intrinsic) return lower({*callee.intrinsic, 0, 0});

    if (!count && callee.specified_arguments >= 0) count = callee.specified_arguments;
    const std::shared_ptr<const Operator> resolved = unit_.operators[callee.index].resolved;
    if (resolved != nullptr) {
      const Schema& schema = resolved->schema();
      Operands inputs = code_.pop(count.value_or(schema.arguments.size()));
      fill_in_defaults(unit_, schema, inputs);
      code_.emit(Opcode::Call, std::move(inputs), schema.results.size(), callee.index);
    } else if (missing_ == MissingOperators::GuessArity) {
      code_.emit(Opcode::Call, code_.pop(count.value_or(-1)), fan_out(count_results_stored_next()),
                 callee.index);
    } else {
      code_.emit(Opcode::Unavailable, {}, 0, callee.index);
    }
  }

  // Old exporters pass only the message to prim::RaiseException, and versions 4 and 5 do not say
  // which kind wrote them. A class name is a constant: None, or a dotted name.
  bool has_class_name(const Callee& raise) const {
    if (raise.specified_arguments >= 0) return raise.specified_arguments == 2;
    if (code_.depth() < 2 || code_.peek(0).is_register()) return false;
    const Value& top = unit_.constants[code_.peek(0).index()];
    if (!top.is_str()) return top.is_none();
    const std::string& name = top.as_str();
    return name.find('.') != std::string::npos && !name.ends_with('.') &&
           name.find(' ') == std::string::npos;
  }

  Unit& unit_;
  const Registry& registry_;
  const StackFunction& source_;
  Function& function_;
  MissingOperators missing_;
  CodeBuilder code_;
  Operand none_;
  uint32_t plain_tuple_;
  std::vector<Operand> constants_;
  std::vector<uint32_t> types_;
  std::vector<Callee> operators_;
  std::map<int64_t, Operand> locals_;  // A file could choose numbers that all hash alike.
  uint32_t position_ = 0;
  int64_t fan_out_left_ = kSpareFanOut + kFanOutPerInstruction * std::ssize(source_.code);
};

Function lower_function(Unit& unit, const Registry& registry, int64_t operator_version,
                        const StackFunction& source, MethodSignature signature) {
  Function function{.name = source.name, .signature = std::move(signature)};
  try {
    FunctionLowering(unit, registry, operator_version, source, function,
                     MissingOperators::GuessArity)
        .run();
  } catch (const Error&) {
    // If a wrong guess was not the cause, this fails in the same way.
    FunctionLowering(unit, registry, operator_version, source, function,
                     MissingOperators::EndTheCode)
        .run();
  }
  return function;
}

}  // namespace

Unit lower(const ModelFile& file, const Registry& registry) {
  Unit unit;
  unit.root = file.root;
  uint64_t instructions = 0;
  for (const StackFunction& source : file.functions) instructions += source.code.size();
  check_instruction_count(instructions);
  const SignatureReader signatures(file);
  for (const StackFunction& source : file.functions) {
    try {
      unit.add_function(
          lower_function(unit, registry, file.operator_version, source, signatures.read(source)));
    } catch (const Error& error) {
      fail(ErrorKind::Load, "{}: {}", source.name, error.message());
    }
  }
  return unit;
}

bool stands_for_opcode(std::string_view name) {
  return std::any_of(kOpcodesAsOperators.begin(), kOpcodesAsOperators.end(),
                     [&](const OpcodeAsOperator& each) { return each.name.view() == name; });
}

std::vector<std::string> intrinsic_operator_names() {
  std::vector<std::string> names;
  names.reserve(kIntrinsics.size());
  for (const auto& [name, opcode] : kIntrinsics) names.emplace_back(name.view());
  return names;
}

}  // namespace litevm
