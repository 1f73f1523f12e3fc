#include <algorithm>

#include "ops/builtin.h"
#include "runtime/kernel_libraries/binding.h"
#include "runtime/optional_parts.h"
#include "runtime/program_state.h"
#include "runtime/pte_loading.h"
#include "runtime/selection.h"
#include "serializer/debug_records.h"
#include "serializer/lowering.h"

namespace litevm {
namespace {

std::optional<Registry> select(const std::optional<Selection>& selection, std::string_view format) {
  if (!selection) return std::nullopt;
  require_diagnostics("select operators at load");
  require_format(*selection, format);
  return selected_registry(*selection);
}

void load_ptl(LoadedModel& model, const LoadOptions& options) {
  const ModelFile file = read_model_file(model.source);
  if (options.check_crc && file.zip != nullptr) file.zip->check_crcs();
  LITEVM_CHECK_AS(Load, options.external_data.empty(), "it is a .ptl, which takes no .ptd file");
  const AvailableOperators operators(options, file.format, bind_kernels(file, options));
  model.executable = compile(lower(file, operators.registry()), file.unbuilt_objects, options,
                             MissingOperatorPolicy::Refuse, find_debug_info(file), &model.source,
                             operators.registry());
  model.operator_names = file.operator_names();
  model.extra_files = file.extra_files;
}

}  // namespace

std::vector<MethodSignature> method_signatures(const Unit& unit) {
  std::vector<MethodSignature> methods;
  for (const Function& function : unit.functions) {
    if (unit.is_method(function)) methods.push_back(function.signature);
  }
  return methods;
}

void fail_unknown_method(std::string_view name, const std::vector<MethodSignature>& methods) {
  std::string names;
  for (const MethodSignature& method : methods) add_to_list(names, method.name);
  if (names.empty()) names = "no methods";
  fail(ErrorKind::Argument, "Method '{}' is not defined. The model has: {}", name, names);
}

AvailableOperators::AvailableOperators(const LoadOptions& options, std::string_view format,
                                       std::span<const CustomOperator> kernels)
    : selected_(select(options.selection, format)),
      with_kernels_(selected_ ? *selected_ : builtin_registry(), kernels),
      all_(with_kernels_, options.operators) {}

Program::State::State(LoadedModel model) : LoadedModel(std::move(model)) {
  for (const Function& function : executable.unit.functions) {
    if (!executable.unit.is_method(function)) continue;
    methods.push_back(function.signature);
    functions.push_back(&function);
  }
}

Program Program::load(const Source& source, const LoadOptions& options) {
  LoadedModel model{source};
  while_loading(
      source,
      [&] {
        if (!is_pte(source)) return load_ptl(model, options);
        require_pte();
        const auto file = std::make_shared<const pte::ProgramFile>(source);
        load_pte(model, file, file->method_names(), options);
      },
      options);
  return Program(std::make_shared<State>(std::move(model)));
}

Program Program::load(const std::filesystem::path& path, const LoadOptions& options) {
  return load(Source::file(path), options);
}

const std::vector<MethodSignature>& Program::methods() const noexcept {
  return state_->methods;
}

const MethodSignature* Program::find_method(std::string_view name) const noexcept {
  const auto found = std::find_if(methods().begin(), methods().end(),
                                  [&](const MethodSignature& each) { return each.name == name; });
  return found == methods().end() ? nullptr : &*found;
}

const MethodSignature& Program::method(std::string_view name) const {
  const MethodSignature* found = find_method(name);
  if (found == nullptr) fail_unknown_method(name, methods());
  return *found;
}

const std::vector<std::string>& Program::operator_names() const noexcept {
  return state_->operator_names;
}

std::vector<std::string> Program::extra_file_names() const {
  std::vector<std::string> names;
  for (const auto& [name, extra] : state_->extra_files) names.push_back(name);
  return names;
}

std::optional<std::string> Program::extra_file(const std::string& name) const {
  const auto found = state_->extra_files.find(name);
  if (found == state_->extra_files.end()) return std::nullopt;
  return found->second.read();
}

const Source& Program::source() const noexcept {
  return state_->source;
}

const std::string& Program::backend() const noexcept {
  return state_->executable.backend;
}

SimdTarget Program::simd_target() const noexcept {
  return state_->executable.simd;
}

}  // namespace litevm
