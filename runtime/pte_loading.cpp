#include "runtime/pte_loading.h"

#include <algorithm>
#include <cmath>

#include "bytecode/verifier.h"
#include "debug/stack_traces.h"
#include "runtime/kernel_libraries/binding.h"
#include "runtime/selection.h"
#include "serializer/pte/intrinsics.h"
#include "serializer/pte/lowering.h"

namespace litevm {
namespace {

std::shared_ptr<const DebugInfo> stack_traces_of(std::shared_ptr<const pte::ProgramFile> file) {
  return std::make_shared<StackTraces>(
      [file = std::move(file)](std::string_view method, uint32_t position) {
        return file->stack_trace(method, position);
      });
}

void require_data(const std::set<std::string>& missing, const LoadOptions& options) {
  if (missing.empty()) return;
  const char* const cause = options.external_data.empty() ? "in a .ptd file, and none was given"
                                                          : "that no .ptd file given has";
  fail(ErrorKind::Load, "the model needs {} weight(s) {}; the first is '{}'", missing.size(), cause,
       *missing.begin());
}

// As near as ExecuTorch asks, since a caller's float may have been through float32.
bool is_exported_value(const Value& given, const Value& exported) {
  if (!given.is_float()) return given.repr() == exported.repr();
  const double a = given.as_float();
  const double b = exported.as_float();
  if (!std::isfinite(a) || !std::isfinite(b)) return a == b || (std::isnan(a) && std::isnan(b));
  return std::fabs(a - b) <= 1e-4 + 1e-5 * std::fabs(b);
}

void check_tensor(const std::string& input, const Tensor& given, const pte::TensorSpec& spec) {
  const IntSpan shape = given.shape();
  LITEVM_CHECK_AS(Argument, given.dtype() == spec.dtype,
                  "{} is a {} tensor, and the program was exported for {}", input, given.dtype(),
                  spec.dtype);
  if (spec.is_static()) {
    LITEVM_CHECK_AS(Argument, shape == IntSpan(spec.sizes),
                    "{} has shape {}, and the program was exported for exactly {}", input, shape,
                    spec.sizes);
  } else if (spec.dynamism == pte::Dynamism::Bounded) {
    LITEVM_CHECK_AS(Argument,
                    std::equal(shape.begin(), shape.end(), spec.sizes.begin(), spec.sizes.end(),
                               std::less_equal()),
                    "{} has shape {}, which is outside its bound {}", input, shape, spec.sizes);
  }
  LITEVM_CHECK_AS(Argument, shape.size() == spec.sizes.size(),
                  "{} has shape {}, and the program was exported for {} dimension(s)", input, shape,
                  spec.sizes.size());
}

bool is_static_match(const Value& given, const pte::InputRule& rule) {
  return rule.tensor && given.as_tensor().dtype() == rule.tensor->dtype &&
         given.as_tensor().shape() == IntSpan(rule.tensor->sizes);
}

// The arguments have the signature's count and types.
void check_inputs(const std::string& method, std::span<const pte::InputRule> rules,
                  std::span<const Value> arguments) {
  for (size_t i = 0; i < rules.size(); ++i) {
    const pte::InputRule& rule = rules[i];
    if (is_static_match(arguments[i], rule)) continue;
    const std::string input = text("input {} of {}", i, method);
    if (rule.tensor) check_tensor(input, arguments[i].as_tensor(), *rule.tensor);
    LITEVM_CHECK_AS(Argument,
                    !rule.exported_value || is_exported_value(arguments[i], *rule.exported_value),
                    "{} is {}, and the program was exported for {} alone", input, arguments[i],
                    *rule.exported_value);
  }
}

}  // namespace

void load_pte(LoadedModel& model, const std::shared_ptr<const pte::ProgramFile>& file,
              std::span<const std::string> methods, const LoadOptions& options) {
  const AvailableOperators operators(options, "pte", bind_kernels(*file, methods, options));
  pte::LoweredProgram lowered =
      pte::lower(*file, methods, operators.registry(), {options.external_data, optimizes(options)});
  if (options.selection) require_backends(*options.selection, lowered.backends);
  require_data(lowered.missing_data, options);
  model.executable = compile(std::move(lowered.unit), {}, options, MissingOperatorPolicy::Refuse,
                             stack_traces_of(file), &model.source, operators.registry());
  model.executable.check_arguments = [rules = std::move(lowered.input_rules)](
                                         const Function& method, std::span<const Value> arguments) {
    check_inputs(method.signature.name, rules.at(method.signature.name), arguments);
  };
  model.operator_names.assign(lowered.named_operators.begin(), lowered.named_operators.end());
}

InspectedCode inspect_pte(const Source& source, Recomposed recomposed, ModelInfo& info) {
  const auto file = std::make_shared<const pte::ProgramFile>(source);
  pte::LoweredProgram lowered = pte::lower(*file, file->method_names(), builtin_registry(),
                                           {.recomposes = recomposed == Recomposed::Yes});
  verify(lowered.unit);
  info.format = "pte";
  info.operators.assign(lowered.named_operators.begin(), lowered.named_operators.end());
  info.backends.assign(lowered.backends.begin(), lowered.backends.end());
  info.external_data.assign(lowered.missing_data.begin(), lowered.missing_data.end());
  for (const OperatorEntry& entry : lowered.unit.operators) {
    if (!pte::is_intrinsic(entry.name) && !lowered.named_operators.contains(entry.name))
      info.lowered_operators.push_back(entry.name);
  }
  std::sort(info.lowered_operators.begin(), info.lowered_operators.end());
  return {std::move(lowered.unit), stack_traces_of(file)};
}

}  // namespace litevm
