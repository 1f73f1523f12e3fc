#include "serializer/ptl_backends.h"

#include "core/layout.h"
#include "core/op_table.h"
#include "serializer/delegate.h"

namespace litevm {
namespace {

constexpr std::string_view kDebugInfoClass =
    "__torch__.torch.classes.backendutils.BackendDebugInfo";

// A handle for each method: the one delegate, and the method's name.
Value compile_module(Context& context, const std::string& backend, const Value& processed,
                     Dict& specs) {
  auto stored = std::make_shared<StoredDelegate>();
  stored->backend = backend;
  stored->processed = processed;
  stored->method_specs = specs;
  hand_to_caller(context, processed);
  hand_to_caller(context, specs);
  const Value delegate = make_delegate_object(std::move(stored));
  Value handles = Value::dict(TypeKind::Str, TypeKind::Any);
  for (const auto& [method, spec] : specs.items())
    handles.as_dict().set(method.as_str(), Value::tuple({delegate, method}));
  return handles;
}

std::vector<Value> execute_module(Context& context, const Value& handle, List& inputs) {
  const Tuple& parts = handle.as_tuple();
  LITEVM_CHECK(parts.size() == 2, "{} is not a handle that the backend gave", handle);
  hand_to_caller(context, inputs);
  const std::vector<Value> arguments = inputs.items();
  return parts[0].as_object().native_as<RunningDelegate>().execute({parts[1].as_str(), arguments});
}

constexpr std::array kRows{
    op<compile_module>(
        "litevm::compile_module(str backend, Any processed, Dict(str, Any) specs) -> Any")
        .with(Trait::Impure),
    op<execute_module>("litevm::execute_module(Any handle, Any[](a!) inputs) -> Any[]")
        .with(Trait::Impure)
        .with(Trait::MayReturnInput),
};

uint32_t add_own_operator(Unit& unit, const std::string& name) {
  static constexpr OpTable kTable{kRows};
  static constexpr std::array kTables{&kTable};
  static const Registry registry(kTables);
  const uint32_t index = unit.add_operator(name, registry);
  LITEVM_CHECK_AS(Load, unit.operators[index].resolved != nullptr, "its code may not call {}",
                  name);
  return index;
}

// One of no arguments that returns a constant.
void add_constant_method(Unit& unit, std::string name, Value result) {
  const Instruction give{Opcode::Return, {}, {unit.add_constant(std::move(result))}};
  unit.add_function(
      {.name = std::move(name), .parameter_count = 1, .register_count = 1, .code = {give}});
}

// One of two arguments, which it passes to an operator after `inputs`.
void add_calling_method(Unit& unit, std::string name, const std::string& callee, Operands inputs) {
  constexpr Register kResult = 3;
  for (const Register argument : {1, 2}) inputs.push_back(Operand::in_register(argument));
  const Instruction call{
      Opcode::Call, {kResult}, std::move(inputs), add_own_operator(unit, callee)};
  const Instruction give{Opcode::Return, {}, {Operand::in_register(kResult)}};
  unit.add_function({.name = std::move(name),
                     .parameter_count = kResult,
                     .register_count = kResult + 1,
                     .code = {call, give}});
}

}  // namespace

std::set<std::string> backends_of_ptl(const Unit& unit) {
  std::set<std::string> backends;
  for (const Type& type : unit.types) {
    if (const std::string_view id = backend_of_class(type); !id.empty()) backends.emplace(id);
  }
  return backends;
}

bool add_backend_methods(Unit& unit) {
  bool has_any = false;
  for (const Type& type : unit.types) {
    const std::string_view id = backend_of_class(type);
    if (id.empty() || unit.find_function(type.name(), "execute") != nullptr) continue;
    has_any = true;
    add_constant_method(unit, type.name() + ".__init__", {});
    // No Module is made unless it is.
    add_constant_method(unit, type.name() + ".is_available", true);
    add_calling_method(unit, type.name() + ".compile", "litevm::compile_module",
                       {unit.add_constant(id)});
    add_calling_method(unit, type.name() + ".execute", "litevm::execute_module", {});
  }
  if (has_any) add_constant_method(unit, text("{}.__init__", kDebugInfoClass), {});
  return has_any;
}

}  // namespace litevm
