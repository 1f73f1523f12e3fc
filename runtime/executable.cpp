#include "runtime/executable.h"

#include <algorithm>

#include "bytecode/passes/effects.h"
#include "bytecode/passes/pipeline.h"
#include "bytecode/verifier.h"
#include "core/allocator.h"
#include "core/budget.h"
#include "core/generator.h"
#include "core/nesting.h"
#include "ops/builtin.h"
#include "runtime/backends/engine_overlay.h"
#include "runtime/backends/registry.h"
#include "runtime/delegates.h"
#include "runtime/optional_parts.h"
#include "runtime/requirements.h"
#include "serializer/bytes.h"
#include "serializer/foreign_file.h"
#include "serializer/ptl_backends.h"
#include "vm/interpreter.h"

namespace litevm {
namespace {

// Folding computes things that a call might never have needed, so its memory is capped. What does
// not fit is simply left to the call.
constexpr size_t kFoldingBudget = size_t{256} << 20;

Ref<Allocator> allocator_for_loading(size_t budget) {
  Ref<Allocator> allocator = Ref<Allocator>::adopt(new Allocator(budget));
  allocator->close();
  return allocator;
}

SimdTarget choose_simd_target(const LoadOptions& options) {
  const std::vector<SimdTarget> supported = supported_simd_targets();
  // The plainest, which is the portable one in any build that has it.
  const bool is_reference = options.backend == backends::kReference;
  const SimdTarget target =
      options.simd.value_or(is_reference ? supported.back() : supported.front());
  LITEVM_CHECK_AS(Load, std::find(supported.begin(), supported.end(), target) != supported.end(),
                  "this CPU or this build cannot run {} kernels", simd_target_name(target));
  return target;
}

// For a build to which no backend can be added.
void refuse_delegates(const Unit& unit) {
  if (const std::string* backend = LITEVM_HAS_PTE ? any_backend_of_pte(unit) : nullptr)
    refuse_backend(*backend);
  for (const Type& type : unit.types) {
    if (const std::string_view backend = backend_of_class(type); !backend.empty())
      refuse_backend(backend);
  }
}

void build_object(Context& context, const Unit& unit, Interpreter& interpreter,
                  const DebugInfo* debug, const Value& value) {
  Object& object = value.as_object();
  const Value state = object.saved_state.value_or(Value());
  if (const Function* set_state = unit.find_function(object.class_name, "__setstate__")) {
    interpreter.run(context, *set_state, {value, state}, {.debug = debug});
    return;
  }
  object.native = builtin_registry().find_class(object.class_name)->restore(context, state);
}

// With one interpreter, since making one takes time for each function.
void build_objects(Context& context, const Unit& unit, const DebugInfo* debug,
                   std::span<const Value> objects) {
  Interpreter interpreter(unit, unit.constants);
  for (const Value& object : objects) build_object(context, unit, interpreter, debug, object);
}

bool may_write_while_loading(const Unit& unit) {
  const auto may_write = [&](const Instruction& instruction) {
    if (instruction.opcode != Opcode::Call) return instruction.opcode == Opcode::CallMethod;
    const CallEffects effects(unit, instruction);
    for (size_t i = 0; i < instruction.inputs.size(); ++i) {
      if (effects.writes(i)) return true;
    }
    return false;
  };
  return std::any_of(unit.functions.begin(), unit.functions.end(), [&](const Function& function) {
    return function.short_name() == "__setstate__" &&
           std::any_of(function.code.begin(), function.code.end(), may_write);
  });
}

bool lacks_operators(const Unit& unit) {
  return std::any_of(unit.operators.begin(), unit.operators.end(),
                     [](const OperatorEntry& each) { return each.resolved == nullptr; });
}

MutableState run_passes(Context& context, Unit& unit, const LoadOptions& options) {
  if (options.backend == backends::kNative || options.backend == backends::kReference)
    return optimizes(options) ? optimize(context, unit) : leave_unoptimized(unit);
  require_diagnostics("use another backend");
  const backends::EngineOverlay overlay(options.backend);
  LITEVM_CHECK_AS(Load, options.optimize, "the backend '{}' needs the optimiser", options.backend);
  return optimize(context, unit, &overlay);
}

}  // namespace

bool optimizes(const LoadOptions& options) {
  return options.optimize && options.backend != backends::kReference;
}

Executable compile(Unit unit, std::span<const Value> unbuilt_objects, const LoadOptions& options,
                   MissingOperatorPolicy policy, std::shared_ptr<const DebugInfo> debug,
                   const Source* source, const Registry& registry) {
  const bool was_lowered = LITEVM_HAS_DELEGATES && add_backend_methods(unit);
  check_code_size(unit);
  check_nesting({&unit.root, 1});
  check_nesting(unit.constants);
  verify(unit);
  if (source != nullptr && may_write_while_loading(unit)) SourceMemory::of(*source)->keep_pages();
  const bool has_delegates =
      LITEVM_HAS_DELEGATES && (was_lowered || any_backend_of_pte(unit) != nullptr);
  if (!LITEVM_HAS_DELEGATES) refuse_delegates(unit);
  std::string missing_backends;
  if (has_delegates && policy == MissingOperatorPolicy::Refuse)
    missing_backends = describe_missing_backends(unit, options.selection);
  require_for_building(unit, unbuilt_objects, registry, missing_backends);
  const SimdTarget simd = choose_simd_target(options);
  Generator generator(0);
  const Resources timing = Budget::timing();
  const Ref<Allocator> for_objects = allocator_for_loading(Budget::memory());
  Context loading({.allocator = for_objects.get(),
                   .generator = &generator,
                   .simd = simd,
                   .deadline = timing.deadline,
                   .cancellation = timing.cancellation,
                   .log = &options.log});
  build_objects(loading, unit, debug.get(), unbuilt_objects);

  const Ref<Allocator> for_constants = allocator_for_loading(std::min(
      kFoldingBudget, Budget::memory() - std::min(Budget::memory(), for_objects->bytes_in_use())));
  Context folding({.allocator = for_constants.get(),
                   .simd = simd,
                   .deadline = timing.deadline,
                   .cancellation = timing.cancellation});
  if (policy == MissingOperatorPolicy::Refuse && lacks_operators(unit)) {
    // On a copy, so that the verdict is the same whether or not the optimiser runs.
    Unit folded = unit;
    fold_branches(folding, folded);
    require_for_running(folded, options);
  }
  MutableState mutable_state = run_passes(folding, unit, options);
  return {
      std::move(unit), std::move(mutable_state), simd,         options.backend, std::move(debug),
      options.log,     options.limits,           has_delegates};
}

void while_loading(const Source& source, FunctionRef<void()> step, const LoadOptions& options) {
  try {
    const Budget budget(options.limits, options.cancellation ? &*options.cancellation : nullptr);
    Budget::check_time();
    step();
  } catch (const std::bad_alloc&) {
    fail(ErrorKind::Load, "cannot load {}: out of memory", source.name());
  } catch (const std::exception& error) {
    LITEVM_CHECK_AS(Cancelled, !options.cancellation || !options.cancellation->is_cancelled(),
                    "the loading of {} was cancelled", source.name());
    fail(ErrorKind::Load, "cannot load {}: {}{}", source.name(), error.what(),
         advice_on_damage(as_text(source.bytes()), error.what()));
  }
}

}  // namespace litevm
