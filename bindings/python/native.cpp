// litevm._native: the thin layer under the Python package. _native.pyi declares it for mypy.

#include <litevm/litevm.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <mutex>

#include "gil.h"
#include "tensors.h"
#include "values.h"

namespace nb = nanobind;
using namespace nb::literals;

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
    case ErrorKind::Limit: break;
  }
  return "limit";
}

// A message may quote a damaged file or a file name, neither of which need be UTF-8.
nb::object lenient_text(std::string_view text) {
  return nb::bytes(text.data(), text.size()).attr("decode")("utf-8", "backslashreplace");
}

void translate_error(const std::exception_ptr& thrown, void* /*payload*/) {
  try {
    std::rethrow_exception(thrown);
  } catch (const Error& error) {
    const nb::object type = nb::module_::import_("litevm._errors")
                                .attr(error.kind() == ErrorKind::Script ? "ScriptError" : "Error");
    const ErrorSite& site = error.site();
    const nb::object raised = call(type, lenient_text(error.what()), kind_name(error.kind()),
                                   lenient_text(error.message()), lenient_text(site.operator_name),
                                   lenient_text(site.raised_class));
    PyErr_SetObject(type.ptr(), raised.ptr());
  }
}

// A Module whose calls take turns until each result has been converted: a result may be one of the
// model's own lists, which the next call could change.
class Instance {
 public:
  Instance(const Source& source, size_t threads, bool optimize, std::optional<SimdTarget> simd)
      : module_(Program::load(source, {.optimize = optimize, .simd = simd}), {.threads = threads}) {
  }

  const Module& module() const { return module_; }

  nb::object run(std::string_view name, const nb::tuple& positional, const nb::dict& keywords,
                 nb::handle wrap_tensor) {
    Arguments arguments = from_python(module_.program().method(name), positional, keywords);
    std::unique_lock turn(turn_, std::defer_lock);
    Value result;
    {
      const ReleasedGil released;
      turn.lock();
      result =
          module_.run_method(name, std::move(arguments.positional), std::move(arguments.keywords));
    }
    return to_python(result, wrap_tensor);
  }

 private:
  Module module_;
  // Recursive, since a finalizer that runs during conversion may call the model.
  std::recursive_mutex turn_;
};

void bind_source(nb::module_& native) {
  nb::class_<Source>(native, "Source")
      .def_static("file", &Source::file, nb::call_guard<ReleasedGil>())
      .def_static("memory", [](const nb::bytes& bytes, const nb::bytes& name) {
        const std::span data(static_cast<const std::byte*>(bytes.data()), bytes.size());
        std::string copied_name(name.c_str(), name.size());
        const ReleasedGil released;
        return Source::memory(data, std::move(copied_name));
      });
}

void bind_tensor(nb::module_& native) {
  nb::class_<Tensor>(native, "Tensor")
      .def_prop_ro("dtype", [](const Tensor& self) { return dtype_name(self.dtype()); })
      .def("to_float32", [](const Tensor& self) { return self.to(DType::Float32); })
      .def("export", &export_tensor);
}

std::optional<SimdTarget> simd_target_named(const std::optional<std::string>& name) {
  for (const SimdTarget target : supported_simd_targets()) {
    if (name == simd_target_name(target)) return target;
  }
  return std::nullopt;
}

void bind_instance(nb::module_& native) {
  nb::class_<Instance>(native, "Instance")
      .def(
          "__init__",
          [](Instance* self, const Source& source, size_t threads, bool optimize,
             const std::optional<std::string>& simd) {
            const ReleasedGil released;
            new (self) Instance(source, threads, optimize, simd_target_named(simd));
          },
          "source"_a, "threads"_a, "optimize"_a, "simd"_a.none())
      .def("run", &Instance::run)
      .def("threads", [](const Instance& self) { return self.module().threads(); })
      .def("simd",
           [](const Instance& self) {
             return simd_target_name(self.module().program().simd_target());
           })
      .def("operators",
           [](const Instance& self) {
             nb::set names;
             for (const std::string& name : self.module().program().operator_names()) {
               names.add(lenient_text(name));
             }
             return names;
           })
      .def("signatures", [](const Instance& self) {
        nb::dict signatures;
        for (const MethodSignature& method : self.module().program().methods()) {
          signatures[lenient_text(method.name)] = lenient_text(method.str());
        }
        return signatures;
      });
}

void bind(nb::module_& native) {
  // Objects that a program still holds when it exits are no leak of ours.
  nb::set_leak_warnings(false);
  nb::register_exception_translator(translate_error);
  bind_source(native);
  bind_tensor(native);
  bind_instance(native);
  native.def("version", &version);
  native.def("simd_targets", [] {
    std::vector<std::string_view> names;
    for (const SimdTarget target : supported_simd_targets()) {
      names.push_back(simd_target_name(target));
    }
    return names;
  });
}

}  // namespace
}  // namespace litevm::python

NB_MODULE(_native, native) {
  litevm::python::bind(native);
}
