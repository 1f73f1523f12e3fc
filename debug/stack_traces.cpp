#include "debug/stack_traces.h"

namespace litevm {
namespace {

constexpr std::string_view kHint =
    "  To see source lines, export with ExecutorchBackendConfig(emit_stacktrace=True).";

}  // namespace

StackTraces::StackTraces(Reader read)
    : DebugInfo([] { return DebugRecords(); }), read_(std::move(read)) {}

bool StackTraces::explain(ErrorSite& site, const Function& function,
                          const Instruction& instruction) const {
  try {
    site.frames = read_(function.signature.name, instruction.origin);
  } catch (const Error&) {
    // Damaged records must not take the place of the error that they were to explain.
    site.frames.clear();
  }
  if (site.frames.empty()) {
    site.report += kHint;
    return true;
  }
  site.traceback = "Traceback (most recent call last):";
  for (const SourceFrame& frame : site.frames) {
    site.traceback +=
        text("\n  File \"{}\", line {}, in {}", frame.file, frame.line, frame.function);
    if (!frame.code.empty()) site.traceback += "\n    " + frame.code;
  }
  site.report += site.traceback;
  return true;
}

}  // namespace litevm
