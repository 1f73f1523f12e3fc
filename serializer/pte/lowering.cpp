#include "serializer/pte/lowering.h"

#include <algorithm>
#include <set>

#include "selected_parts.h"
#include "serializer/model_file.h"
#include "serializer/pte/bindings.h"
#include "serializer/pte/kernel_call.h"
#include "serializer/pte/names.h"
#include "serializer/pte/recompose/recompose.h"
#include "serializer/pte/xnnpack/graph.h"

namespace litevm::pte {
namespace {

using Action = StoredInstruction::Kind;
using Role = KernelCall::Input::Role;

// Each call of a delegate inlines its graph, and each use of a list spells it out.
constexpr uint64_t kWorkPerByte = 4;
constexpr uint64_t kSpareWork = 1 << 16;

// What the methods of one load share.
struct Shared {
  const xnnpack::Graph& graph(const FilePart& payload, Emitter& code) {
    if constexpr (!LITEVM_HAS_XNNPACK) refuse_backend(kXnnpackBackend);
    std::shared_ptr<const xnnpack::Graph>& graph = graphs[{payload.bytes().data(), payload.size()}];
    if (graph == nullptr) {
      code.spend(payload.size());
      graph = std::make_shared<const xnnpack::Graph>(payload, data);
    }
    return *graph;
  }

  const Registry& registry;
  Unit& unit;
  DataStore data;
  uint64_t allowance;
  Attributes attributes{data};
  std::map<std::pair<const std::byte*, size_t>, std::shared_ptr<const xnnpack::Graph>> graphs{};
};

struct Step {
  KernelCall kernel;
  // Of a delegate. An app's backend may also leave some of the outputs as they were.
  const xnnpack::Graph* graph = nullptr;
  size_t first_output = 0;
  bool is_jumped_to = false;
};

// A schema's `float` takes the int that Python would, and its `int[1]` a lone number.
std::optional<Value> coerced(const Value& value, const Type& declared) {
  const Type& type = declared.kind() == TypeKind::Optional ? declared.arguments()[0] : declared;
  if (!value.is_int()) return std::nullopt;
  if (type.kind() == TypeKind::Float) return static_cast<double>(value.as_int());
  if (type == Type(TypeKind::List, {TypeKind::Int})) return Value::list(TypeKind::Int, {value});
  return std::nullopt;
}

class MethodLowering {
 public:
  MethodLowering(Shared& shared, const Plan& plan)
      : shared_(shared),
        plan_(plan),
        code_(shared.unit, shared.registry, static_cast<uint32_t>(plan.inputs.size() + 1),
              shared.allowance),
        steps_(plan.code.size() + 1),
        usage_(survey()),
        values_(plan, usage_, code_, shared.data, shared.attributes) {}

  FactsByRegister run(Function& function) {
    take_inputs();
    for_each_instruction([&](uint32_t position) { lower(position); });
    enter(static_cast<uint32_t>(plan_.code.size()));
    const Operand result = give_outputs();
    return code_.finish(result, values_.initial_values(), function);
  }

  std::vector<InputRule> input_rules() {
    std::vector<InputRule> rules;
    for (const ValueIndex input : plan_.inputs) {
      const StoredValue& value = plan_.values[input];
      // One value may be any number of the inputs, and its name is copied for each.
      if (value.tensor) code_.spend(value.tensor->name.size());
      InputRule& rule = rules.emplace_back(InputRule{value.tensor});
      // The exporter writes a fixed number into the code, and reads only a symbolic one from here.
      if (value.kind == StoredValue::Kind::Literal && !values_.was_read(input))
        rule.exported_value = value.literal;
    }
    return rules;
  }

 private:
  void for_each_instruction(FunctionRef<void(uint32_t)> visit) const {
    for (uint32_t position = 0; position < plan_.code.size(); ++position) {
      try {
        visit(position);
      } catch (const Error& error) {
        fail(ErrorKind::Load, "instruction {}: {}", position, error.message());
      }
    }
  }

  // Visits the value itself, or the items of a list of tensors.
  void for_each_item(ValueIndex index, FunctionRef<void(ValueIndex)> visit) {
    const StoredValue& value = plan_.values[index];
    if (value.kind != StoredValue::Kind::TensorList) return visit(index);
    code_.spend(value.items.size());
    for (const ValueIndex item : value.items) visit(item);
  }

  void count_write(Usage& usage, ValueIndex written, bool takes_its_place = true) {
    for_each_item(written, [&](ValueIndex index) {
      ++usage.writes[index];
      const TensorSpec* const spec = plan_.tensor(index);
      if (takes_its_place && spec != nullptr && spec->place && spec->bytes > 0)
        usage.transient.cover(*spec->place);
    });
  }

  void count_update(Usage& usage, ValueIndex updated) {
    for_each_item(updated, [&](ValueIndex index) {
      usage.is_updated[index] = true;
      const TensorSpec* const spec = plan_.tensor(index);
      if (spec != nullptr && spec->place && spec->bytes > 0) usage.updated.cover(*spec->place);
    });
  }

  Usage survey() {
    Usage usage(plan_);
    for (const ValueIndex input : plan_.inputs) count_write(usage, input);
    for_each_instruction([&](uint32_t position) { survey_instruction(usage, position); });
    survey_scratch_copies(usage);
    survey_delegate_outputs(usage);
    return usage;
  }

  void survey_instruction(Usage& usage, uint32_t position) {
    const StoredInstruction& instruction = plan_.code[position];
    Step& step = steps_[position];
    if (instruction.kind == Action::Move) return count_write(usage, instruction.values[1]);
    if (instruction.kind == Action::JumpUnless)
      usage.has_jumps = steps_[instruction.index].is_jumped_to = true;
    if (instruction.kind == Action::Delegate) return survey_graph(usage, instruction, step);
    if (instruction.kind != Action::Kernel) return;

    step.kernel = resolve_kernel(code_, plan_, instruction);
    for (const KernelCall::Input& input : step.kernel.inputs) {
      if (input.role == Role::Out || input.role == Role::Rows) count_write(usage, input.value);
      if (input.role == Role::Updated) count_update(usage, input.value);
    }
    for (const ValueIndex result : step.kernel.results) {
      if (!step.kernel.is_in_place || result != step.kernel.inputs.front().value)
        count_write(usage, result, !step.kernel.is_in_place);
    }
  }

  void survey_graph(Usage& usage, const StoredInstruction& call, Step& step) {
    const DelegateSpec& delegate = plan_.delegates[call.index];
    if (delegate.backend != kXnnpackBackend) return;
    step.graph = &shared_.graph(delegate.payload, code_);
    step.first_output = step.graph->input_count();
    LITEVM_CHECK_AS(Load, call.values.size() == step.first_output + step.graph->output_count(),
                    "a delegate of {} input(s) and {} output(s) is called with {} argument(s)",
                    step.first_output, step.graph->output_count(), call.values.size());
    for (size_t i = step.first_output; i < call.values.size(); ++i)
      count_write(usage, call.values[i]);
  }

  // `scan` starts its carry with a copy_ into memory that others use too. That makes a tensor, and
  // does not update one.
  void survey_scratch_copies(Usage& usage) {
    std::vector<KernelCall*> copies;
    for (Step& step : steps_) {
      KernelCall& call = step.kernel;
      if (call.callee != "aten::copy_" || !call.is_in_place) continue;
      const ValueIndex target = call.inputs.front().value;
      const TensorSpec* const spec = plan_.tensor(target);
      if (spec == nullptr || spec->has_data() || usage.writes[target] > 0) continue;
      if (!spec->is_static() || (spec->place && usage.transient.find(*spec->place) != nullptr))
        copies.push_back(&call);
    }
    for (KernelCall* call : copies) {
      call->inputs.front().role = Role::Out;
      count_write(usage, call->inputs.front().value);
    }
  }

  // Nothing says how many of a delegate's arguments are outputs. They come last, and are new.
  void survey_delegate_outputs(Usage& usage) {
    std::vector<bool> is_old(plan_.values.size());
    const auto may_be_output = [&](ValueIndex index) {
      const StoredValue& value = plan_.values[index];
      if (is_old[index] || usage.writes[index] > 0 || usage.is_updated[index]) return false;
      if (!value.tensor) return value.kind == StoredValue::Kind::Literal;
      return !value.tensor->has_data() && value.tensor->name.empty();
    };
    for_each_instruction([&](uint32_t position) {
      const StoredInstruction& call = plan_.code[position];
      Step& step = steps_[position];
      if (call.kind == Action::Delegate && step.graph == nullptr) {
        step.first_output = call.values.size();
        while (step.first_output > 0 && may_be_output(call.values[step.first_output - 1]))
          count_write(usage, call.values[--step.first_output], false);
      }
      for (const ValueIndex value : call.values)
        for_each_item(value, [&](ValueIndex index) { is_old[index] = true; });
    });
  }

  void take_inputs() {
    for (size_t i = 0; i < plan_.inputs.size(); ++i) {
      const ValueIndex input = plan_.inputs[i];
      Operand given = Operand::in_register(static_cast<Register>(i + 1));
      // ExecuTorch copies such an input into its arena, so the caller never sees it change.
      const TensorSpec* const spec = plan_.tensor(input);
      if (spec != nullptr && spec->place && usage_.is_updated[input])
        given = values_.own_copy(given, *spec);
      values_.define(input, given);
    }
  }

  Operand give_outputs() {
    Operands outputs;
    for (const ValueIndex output : plan_.outputs) {
      const TensorSpec* const spec = plan_.tensor(output);
      const Operand value = values_.read(output);
      outputs.push_back(spec != nullptr ? values_.own_copy(value, *spec) : value);
    }
    if (outputs.empty()) return code_.constant({});
    return outputs.size() == 1 ? outputs[0] : code_.tuple(std::move(outputs));
  }

  void enter(uint32_t position) {
    code_.set_origin(position);
    if (!steps_[position].is_jumped_to) return;
    code_.place_label(position);
    branch_ends_.erase(position);
    values_.forget_guesses(position);
    values_.start_block();
  }

  void lower(uint32_t position) {
    enter(position);
    const StoredInstruction& instruction = plan_.code[position];
    const Step& step = steps_[position];
    switch (instruction.kind) {
      case Action::Kernel: return call_kernel(step.kernel);
      case Action::Delegate:
        return step.graph != nullptr ? inline_graph(instruction, step)
                                     : call_delegate(instruction, step);
      case Action::Move:
        return values_.define(instruction.values[1], values_.read(instruction.values[0]));
      case Action::JumpUnless:
        if (instruction.index > position) branch_ends_.insert(instruction.index);
        return jump_unless(instruction.values[0], instruction.index);
      // A value is released after its last use anyway.
      case Action::Free: return;
    }
  }

  Operand pass(const KernelCall::Input& input) {
    switch (input.role) {
      case Role::Literal: return code_.constant(input.literal);
      case Role::Out: return values_.new_out(input.value);
      case Role::Rows: return values_.rows(input.value);
      default: break;
    }
    const TensorSpec* const spec = plan_.tensor(input.value);
    if (input.role == Role::Unknown && spec != nullptr && spec->place &&
        usage_.writes[input.value] == 0)
      return code_.constant({});
    const Operand operand = values_.read(input.value);
    if (input.role == Role::ReadDense && spec != nullptr) return values_.own_copy(operand, *spec);
    const Value* const known = code_.known(operand);
    std::optional<Value> fitted = known != nullptr ? coerced(*known, input.type) : std::nullopt;
    return fitted ? code_.constant(std::move(*fitted)) : operand;
  }

  void call_kernel(const KernelCall& call) {
    if (call.is_in_place && call.inputs.front().role == Role::Out) return copy_to_scratch(call);
    Operands inputs;
    for (const KernelCall::Input& input : call.inputs) inputs.push_back(pass(input));
    const Operands results = code_.call(call.callee, inputs, call.result_count);
    for (size_t i = 0; i < inputs.size(); ++i) {
      const KernelCall::Input& input = call.inputs[i];
      if (input.role == Role::Out) values_.define(input.value, inputs[i]);
      if (input.role == Role::Updated) values_.note_update(input.value, inputs[i]);
    }
    for (size_t i = 0; i < call.results.size(); ++i) {
      if (!call.is_in_place) {
        values_.define(call.results[i], results[i]);
      } else if (call.results[i] != call.inputs.front().value) {
        values_.define_alias(call.results[i], results[i], call.inputs.front().value);
      }
    }
  }

  void copy_to_scratch(const KernelCall& call) {
    const ValueIndex target = call.inputs[0].value;
    const Operand copy =
        values_.own_copy(values_.read(call.inputs[1].value), *plan_.tensor(target));
    values_.define(target, copy);
    if (call.results[0] != target) values_.define_alias(call.results[0], copy, target);
  }

  void inline_graph(const StoredInstruction& call, const Step& step) {
    if constexpr (!LITEVM_HAS_XNNPACK) return;
    Operands inputs;
    bool reads_changing = false;
    for (size_t i = 0; i < step.first_output; ++i) {
      inputs.push_back(values_.read(call.values[i]));
      reads_changing = reads_changing || values_.may_change(call.values[i]);
    }
    std::vector<const TensorSpec*> specs;
    for (const ValueIndex value : call.values) specs.push_back(plan_.tensor(value));
    const Operands outputs = step.graph->lower(code_, inputs, specs);
    for (size_t i = 0; i < outputs.size(); ++i) {
      const ValueIndex output = call.values[step.first_output + i];
      // A graph's output may be a view of an input, which matters if either is written.
      const bool must_be_own =
          (reads_changing || values_.may_change(output)) && plan_.tensor(output) != nullptr;
      values_.define(
          output, must_be_own ? values_.own_copy(outputs[i], *plan_.tensor(output)) : outputs[i]);
    }
  }

  void call_delegate(const StoredInstruction& call, const Step& step) {
    const auto [slot, is_new] = delegate_slots_.try_emplace(call.index);
    if (is_new) slot->second = shared_.attributes.add_delegate(plan_.delegates[call.index]);
    Operands inputs;
    Operands outputs;
    Dims is_static;
    for (size_t i = 0; i < call.values.size(); ++i) {
      if (i < step.first_output) {
        inputs.push_back(values_.in_dim_order(call.values[i]));
      } else {
        outputs.push_back(values_.leftover(call.values[i]));
        const TensorSpec* const spec = plan_.tensor(call.values[i]);
        is_static.push_back(spec != nullptr && spec->is_static() ? 1 : 0);
      }
    }
    const Operand written =
        code_.call("litevm::call_delegate",
                   {code_.attribute_at_entry(slot->second), code_.list(TypeKind::Any, inputs),
                    code_.list(TypeKind::Any, outputs), code_.ints(is_static)});
    outputs = code_.unpack(written, outputs.size());
    for (size_t i = 0; i < outputs.size(); ++i)
      values_.define_guess(call.values[step.first_output + i], outputs[i], *branch_ends_.begin());
  }

  void jump_unless(ValueIndex condition, uint32_t target) {
    Operand flag = values_.read(condition);
    if (plan_.tensor(condition) != nullptr) flag = code_.call("litevm::all_true", {flag});
    const Value* const known = code_.known(flag);
    if (known != nullptr && known->is_bool() && !known->as_bool()) {
      code_.jump(target);
    } else {
      code_.jump_unless(flag, target);
    }
    values_.start_block();
  }

  Shared& shared_;
  const Plan& plan_;
  Emitter code_;
  std::vector<Step> steps_;  // One more than the code, for a jump to its end.
  Usage usage_;
  Bindings values_;
  std::map<uint32_t, uint32_t> delegate_slots_;
  std::set<uint32_t> branch_ends_{UINT32_MAX};  // Where the jumps over this instruction land.
};

// A function's name must be one component, and none that means something in a .ptl.
std::string function_name(const std::string& method, size_t position) {
  std::string name = method;
  std::replace(name.begin(), name.end(), '.', '_');
  if (name != method || name.starts_with("__")) name += text("#{}", position);
  return text("{}.{}", kRootClass, name);
}

MethodSignature signature_of(const Plan& plan) {
  MethodSignature signature{plan.name};
  for (size_t i = 0; i < plan.inputs.size(); ++i)
    signature.parameters.push_back({text("input_{}", i), plan.type_of(plan.inputs[i])});
  std::vector<Type> results;
  for (const ValueIndex output : plan.outputs) results.push_back(plan.type_of(output));
  if (results.size() == 1)
    signature.result = results.front();
  else
    signature.result = results.empty() ? Type(TypeKind::None) : Type(TypeKind::Tuple, results);
  return signature;
}

}  // namespace

LoweredProgram lower(const ProgramFile& file, std::span<const std::string> methods,
                     const Registry& registry, const LoweringOptions& options) {
  LoweredProgram lowered;
  Unit& unit = lowered.unit;
  Shared shared{registry, unit, DataStore(file, options.external_data),
                kSpareWork + kWorkPerByte * file.source().bytes().size()};
  unit.root = shared.attributes.root();
  for (const Plan& plan : file.read_plans(methods)) {
    lowered.named_operators.insert(plan.operators.begin(), plan.operators.end());
    for (const DelegateSpec& delegate : plan.delegates) lowered.backends.insert(delegate.backend);
    Function function{function_name(plan.name, unit.functions.size()), signature_of(plan)};
    try {
      MethodLowering method(shared, plan);
      const FactsByRegister facts = method.run(function);
      lowered.input_rules.emplace(plan.name, method.input_rules());
      if (options.recomposes) recompose(unit, function, facts, registry);
    } catch (const Error& error) {
      fail(ErrorKind::Load, "method {}: {}", plan.name, error.message());
    }
    unit.add_function(std::move(function));
  }
  lowered.missing_data = shared.data.missing();
  return lowered;
}

}  // namespace litevm::pte
