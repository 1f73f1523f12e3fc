#include "debug/failure.h"

#include "core/budget.h"

namespace litevm {
namespace {

constexpr size_t kLongestArgument = 80;
// Far beyond any real report. A file could otherwise repeat a long source in each of many frames.
constexpr size_t kLongestTraceback = size_t{1} << 20;

constexpr std::string_view kHint =
    "  To see source lines, export a zip .ptl with "
    "_save_for_lite_interpreter(path, _save_mobile_debug_info=True).";

std::string describe_call(const std::string& name, const std::vector<Value>& inputs) {
  std::string list;
  for (const Value& input : inputs) {
    const std::string repr = input.repr();
    add_to_list(list, repr.size() > kLongestArgument ? input.type().str() : repr);
  }
  return text("{}({})", name, list);
}

// PyTorch's report. Returns false, and leaves the site alone, unless the records cover every frame.
bool add_traceback(ErrorSite& site, const Unit& unit, const DebugInfo& debug,
                   std::span<const CallSite> calls) {
  std::string hierarchy =
      text("top({})::<unknown>", last_component(unit.root.as_object().class_name));
  std::string excerpts;
  std::vector<SourceFrame> frames;
  std::string node_name;
  for (const CallSite& call : calls) {
    const std::optional<Provenance> provenance = debug.find(*call.function, *call.instruction);
    if (!provenance) return false;
    std::string function = "<unknown>";
    const auto add_frame = [&](int64_t tag) {
      Budget::check_time();
      const SourceRange range = debug.source_range(tag);
      excerpts += range.excerpt(function);
      if (std::optional<SourceFrame> frame = range.frame(function))
        frames.push_back(std::move(*frame));
    };
    for (const InlinedCall& inlined : provenance->calls) {
      if (hierarchy.size() + excerpts.size() > kLongestTraceback) return false;
      add_frame(inlined.site);
      hierarchy += inlined.attribute.empty() && inlined.class_name.empty()
                       ? ".UNKNOWN_INSTANCE(UNKNOWN_TYPE)"
                       : text(".{}({})", inlined.attribute, last_component(inlined.class_name));
      hierarchy += "::" + inlined.callee;
      function = inlined.callee;
    }
    if (excerpts.size() > kLongestTraceback) return false;
    add_frame(provenance->site);
    node_name = provenance->node_name;
  }
  site.hierarchy = hierarchy + "." + node_name;
  site.frames = std::move(frames);
  site.traceback =
      text("Module hierarchy:{}\nTraceback of TorchScript (most recent call last):\n{}",
           site.hierarchy, excerpts);
  return true;
}

}  // namespace

std::string module_path_at(const CallSite& site, std::span<const Value> inputs,
                           const DebugInfo* debug, const ModulePaths& modules) {
  const std::string outer = modules.path_of(site.self);
  if (debug != nullptr) {
    if (const std::optional<Provenance> provenance =
            debug->find(*site.function, *site.instruction)) {
      return join_paths(outer, provenance->module_path());
    }
  }
  const std::string owner = modules.owner_of(inputs);
  return owner.empty() ? outer : owner;
}

Error locate(const Error& error, const Unit& unit, const DebugInfo* debug, const Failure& failure) {
  ErrorSite site = error.site();
  const CallSite& outermost = failure.calls.front();
  const Instruction& failed = *failure.calls.back().instruction;
  site.method = outermost.function->short_name();
  std::string call;
  if (failed.info().index == OpcodeInfo::Index::Operator) {
    const std::string& name = unit.operators[failed.index].name;
    site.operator_name = name.substr(0, name.find('.'));
    call = ", calling " + describe_call(name, failure.inputs);
  }
  // A .ptl reaches the loader's own operators only through functions that the loader adds.
  std::span<const CallSite> calls = failure.calls;
  if (calls.size() > 1 && site.operator_name.starts_with("litevm::"))
    calls = calls.first(calls.size() - 1);
  site.module_path =
      module_path_at(calls.back(), failure.inputs, debug, ModulePaths(outermost.self));

  if (debug != nullptr && add_traceback(site, unit, *debug, calls)) {
    site.report = "  " + site.traceback;
  } else {
    const std::string module = site.module_path.empty() ? "" : ", in module " + site.module_path;
    site.report = text("  In method {}{}{}\n", site.method, module, call);
    if (debug == nullptr || !debug->explain(site, *failure.calls.back().function, failed))
      site.report += kHint;
  }
  return {error.kind(), error.message(), std::move(site)};
}

}  // namespace litevm
