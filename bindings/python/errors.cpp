#include "errors.h"

#include <litevm/error.h>

#include "delegates.h"
#include "gil.h"
#include "values.h"

namespace nb = nanobind;

namespace litevm::python {
namespace {

const char* kind_name(ErrorKind kind) {
  switch (kind) {
    case ErrorKind::Load: return "load";
    case ErrorKind::Argument: return "argument";
    case ErrorKind::Operator: return "operator";
    case ErrorKind::Index: return "index";
    case ErrorKind::Value: return "value";
    case ErrorKind::Script: return "script";
    case ErrorKind::Save: return "save";
    case ErrorKind::Cancelled: return "cancelled";
    case ErrorKind::Limit: break;
  }
  return "limit";
}

nb::object exception_for(const Error& error) {
  const nb::module_ errors = nb::module_::import_("litevm._errors");
  const ErrorSite& site = error.site();
  nb::list frames;
  for (const SourceFrame& frame : site.frames) {
    frames.append(call(errors.attr("Frame"), lenient_text(frame.file), frame.line,
                       lenient_text(frame.function), lenient_text(frame.code)));
  }
  return call(errors.attr(error.kind() == ErrorKind::Script ? "ScriptError" : "Error"),
              lenient_text(error.what()), kind_name(error.kind()), lenient_text(error.message()),
              lenient_text(site.operator_name), lenient_text(site.raised_class),
              lenient_text(site.method), lenient_text(site.module_path),
              lenient_text(site.hierarchy), nb::tuple(frames), lenient_text(site.traceback));
}

void translate(const std::exception_ptr& thrown, void* /*payload*/) {
  try {
    std::rethrow_exception(thrown);
  } catch (const Error& error) {
    const nb::object raised = with_backend_cause(error, exception_for(error));
    PyErr_SetObject(raised.type().ptr(), raised.ptr());
  }
}

}  // namespace

void register_error_translator() {
  nb::register_exception_translator(translate);
}

}  // namespace litevm::python
