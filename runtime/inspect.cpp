#include <litevm/backend.h>
#include <litevm/inspect.h>

#include <algorithm>

#include "bytecode/assembly.h"
#include "bytecode/passes/freeze.h"
#include "bytecode/verifier.h"
#include "ops/builtin.h"
#include "runtime/backends/registry.h"
#include "runtime/module_tree.h"
#include "runtime/optional_parts.h"
#include "runtime/program_state.h"
#include "runtime/pte_loading.h"
#include "runtime/requirements.h"
#include "serializer/debug_records.h"
#include "serializer/lowering.h"
#include "serializer/ptl_backends.h"

namespace litevm {
namespace {

std::optional<SourceFrame> innermost_frame(const DebugInfo& debug, const Function& function,
                                           const Instruction& instruction, std::string& path) {
  if (ErrorSite site; debug.explain(site, function, instruction))
    return site.frames.empty() ? std::nullopt : std::optional(site.frames.back());
  const std::optional<Provenance> provenance = debug.find(function, instruction);
  if (!provenance) return std::nullopt;
  path = provenance->module_path();
  return debug.source_range(provenance->site).frame("");
}

// "model.py:12 [features.0]: torch.relu(x)"
std::string source_line(const DebugInfo& debug, const Function& function,
                        const Instruction& instruction) {
  constexpr size_t kLongestCode = 100;
  std::string path;
  const std::optional<SourceFrame> frame = innermost_frame(debug, function, instruction, path);
  if (!frame) return "";
  std::string line = text("{}:{}", frame->file.substr(frame->file.rfind('/') + 1), frame->line);
  if (!path.empty()) line += text(" [{}]", path);
  if (!frame->code.empty()) line += ": " + frame->code.substr(0, kLongestCode);
  return line.substr(0, line.find('\n'));
}

Unit lower_and_verify(const ModelFile& file) {
  Unit unit = lower(file, builtin_registry());
  verify(unit);
  return unit;
}

Unit inspect_ptl(const Source& source, ModelInfo& info) {
  const ModelFile file = read_model_file(source);
  Unit unit = lower_and_verify(file);
  info.format = file.format;
  info.bytecode_version = file.bytecode_version;
  info.operator_version = file.operator_version;
  info.operators = file.operator_names();
  const std::set<std::string> classes = custom_classes_of(unit, file.unbuilt_objects);
  info.custom_classes.assign(classes.begin(), classes.end());
  for (const std::string& backend : backends_of_ptl(unit)) info.backends.push_back(backend);
  for (const auto& [name, extra] : file.extra_files) info.extra_files[name] = extra.size;
  return unit;
}

Unit inspect_either(const Source& source, ModelInfo& info) {
  if (LITEVM_HAS_DIAGNOSTICS && !is_pte(source)) return inspect_ptl(source, info);
  require_pte();
  return inspect_pte(source, Recomposed::Yes, info).unit;
}

InspectedCode compiled_code(const Source& source, const LoadOptions& options) {
  const bool optimized = options.optimize;
  InspectedCode code;
  std::vector<Value> unbuilt_objects;
  if (is_pte(source)) {
    require_pte();
    ModelInfo unused;
    code = inspect_pte(source, Recomposed{optimized}, unused);
  } else {
    const ModelFile file = read_model_file(source);
    code = {lower_and_verify(file), find_debug_info(file)};
    unbuilt_objects = file.unbuilt_objects;
  }
  if (optimized) {
    code.unit = compile(std::move(code.unit), unbuilt_objects, options,
                        MissingOperatorPolicy::Allow, {}, &source)
                    .unit;
  }
  return code;
}

// Optimising runs some of the model's code, and whoever only looks at a file has set no limit.
InspectedCode code_of(const Source& source, const LoadOptions& wanted) {
  constexpr double kSeconds = 20;
  LoadOptions options = wanted;
  options.limits.time = kSeconds;
  InspectedCode code;
  while_loading(
      source, [&] { code = compiled_code(source, options); }, options);
  return code;
}

}  // namespace

ModelInfo inspect(const Source& source) {
  // An app asks this of a .pte to learn whether it needs a .ptd.
  if (!LITEVM_HAS_PTE || !is_pte(source)) require_diagnostics("inspect this model");
  ModelInfo info;
  while_loading(source, [&] {
    const Unit unit = inspect_either(source, info);
    std::vector<Value> stored = unit.constants;
    stored.push_back(unit.root);
    info.methods = method_signatures(unit);
    info.modules = list_modules(unit.root);
    info.weight_bytes = count_weight_bytes(stored);
    info.has_quantized_tensors = holds_quantized_tensors(unit);
    for (const OperatorEntry& entry : unit.operators) {
      if (entry.resolved == nullptr) info.missing_operators.push_back(entry.name);
    }
    std::sort(info.missing_operators.begin(), info.missing_operators.end());
  });
  return info;
}

BackendShare backend_share(const Source& source, const std::string& backend) {
  require_diagnostics("inspect backends");
  const bool takes_all = backend == backends::kNative || backend == backends::kReference;
  const InspectedCode code =
      code_of(source, {.backend = takes_all ? std::string(backends::kNative) : backend});
  const Unit& unit = code.unit;
  const FrozenAttributes frozen(unit);
  BackendShare share;
  for (const uint32_t index : frozen.live_functions()) {
    const std::vector<Instruction>& instructions = unit.functions[index].code;
    size_t taken_until = 0;
    for (size_t i = 0; i < instructions.size(); ++i) {
      const Instruction& each = instructions[i];
      if (each.opcode == Opcode::TryPrepared &&
          unit.prepared[each.index].description.starts_with(backend + ": "))
        taken_until = each.target;
      if (each.opcode != Opcode::Call) continue;
      ++share.of_operators;
      if (takes_all || i < taken_until) ++share.operators;
    }
  }
  return share;
}

std::string disassemble(const Source& source, std::string_view method, bool optimized) {
  require_diagnostics("disassemble");
  const InspectedCode code = code_of(source, {.optimize = optimized});
  const Unit& unit = code.unit;

  std::string listing;
  for (const Function& function : unit.functions) {
    if (!method.empty() && !(unit.is_method(function) && function.signature.name == method))
      continue;
    const auto annotate = [&](const Instruction& each) {
      return source_line(*code.debug, function, each);
    };
    listing += (listing.empty() ? "" : "\n") +
               disassemble(unit, function, code.debug ? Annotator(annotate) : Annotator());
  }
  if (listing.empty() && !method.empty()) fail_unknown_method(method, method_signatures(unit));
  return listing;
}

}  // namespace litevm
