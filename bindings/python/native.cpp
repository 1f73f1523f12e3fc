// litevm._native: the thin layer under the Python package. _native.pyi declares it for mypy.

#include <litevm/litevm.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "backends.h"
#include "delegates.h"
#include "errors.h"
#include "executorch.h"
#include "gil.h"
#include "instance.h"
#include "tensors.h"
#include "values.h"

namespace nb = nanobind;
using namespace nb::literals;

namespace litevm::python {
namespace {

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
      .def("dequantize", &dequantized)
      .def("export", &export_tensor)
      .def("export_quantized", &export_quantized);
}

std::optional<SimdTarget> simd_target_named(const std::string& name) {
  for (const SimdTarget target : supported_simd_targets()) {
    if (name == simd_target_name(target)) return target;
  }
  return std::nullopt;
}

void bind_saving(nb::module_& native) {
  nb::class_<SaveOptions>(native, "SaveOptions")
      .def(
          "__init__",
          [](SaveOptions* self, const std::optional<std::string>& format, bool strip_debug) {
            new (self) SaveOptions{.strip_debug = strip_debug};
            if (format) self->format = format == "zip" ? FileFormat::Zip : FileFormat::Flatbuffer;
          },
          "format"_a.none(), "strip_debug"_a)
      .def("add_extra_file",
           [](SaveOptions& self, const std::string& name, const nb::bytes& content) {
             self.extra_files[name].assign(content.c_str(), content.size());
           });
  native.def("convert", &convert, nb::call_guard<ReleasedGil>());
}

nb::tuple fields_of(const ProfileTotal& total) {
  return nb::make_tuple(lenient_text(total.name), total.count, total.time.count(),
                        total.multiply_adds, total.gflops());
}

nb::tuple fields_of(const ProfileEvent& event) {
  return nb::make_tuple(lenient_text(event.name), event.is_call, lenient_text(event.module_path),
                        event.start.count(), event.duration.count(), event.multiply_adds,
                        event.input_shapes, event.output_shapes, lenient_text(event.source));
}

template <auto Member>
nb::list rows_of(const Profile& profile) {
  nb::list rows;
  for (const auto& row : profile.*Member) rows.append(fields_of(row));
  return rows;
}

void bind_profile(nb::module_& native) {
  nb::class_<Profile>(native, "Profile")
      .def_ro("dropped_events", &Profile::dropped_events)
      .def("events", &rows_of<&Profile::events>)
      .def("by_operator", &rows_of<&Profile::by_operator>)
      .def("by_module", &rows_of<&Profile::by_module>)
      .def("calls", [](const Profile& self) { return fields_of(self.calls); })
      .def("table", &Profile::table)
      .def("chrome_trace", &Profile::chrome_trace);
}

nb::dict extra_files(const Instance& instance) {
  const Program& program = instance.module().program();
  nb::dict files;
  for (const std::string& name : program.extra_file_names()) {
    const std::string content = program.extra_file(name).value_or("");
    files[lenient_text(name)] = nb::bytes(content.data(), content.size());
  }
  return files;
}

nb::object parameters(const Instance& instance, std::string_view name) {
  const MethodSignature* method = instance.module().program().find_method(name);
  if (method == nullptr) return nb::none();
  nb::dict types;
  for (const Parameter& parameter : method->parameters) {
    types[lenient_text(parameter.name)] = lenient_text(parameter.type.str());
  }
  return types;
}

void bind_program(nb::module_& native) {
  nb::class_<LoadOptions>(native, "LoadOptions")
      .def(nb::init<>())
      .def_rw("optimize", &LoadOptions::optimize)
      .def_rw("data", &LoadOptions::external_data)
      .def_rw("backend", &LoadOptions::backend)
      .def_rw("kernels", &LoadOptions::kernels)
      .def_rw("check_crc", &LoadOptions::check_crc)
      .def("set_simd",
           [](LoadOptions& self, const std::string& name) { self.simd = simd_target_named(name); })
      .def("set_limit", [](LoadOptions& self, std::string_view name, double value) {
        self.limits.set(name, value);
      });
  nb::class_<Program>(native, "Program")
      .def_static("load", [](const Source& source, const LoadOptions& options) {
        const ReleasedGil released;
        return Program::load(source, options);
      });
}

int traverse_instance(PyObject* self, visitproc visit, void* arg) {
  Py_VISIT(Py_TYPE(self));
  return nb::inst_ready(self) ? nb::inst_ptr<Instance>(self)->delegates().traverse(visit, arg) : 0;
}

void bind_instance(nb::module_& native) {
  static const PyType_Slot kSlots[] = {{Py_tp_traverse, reinterpret_cast<void*>(traverse_instance)},
                                       {0, nullptr}};
  nb::class_<Instance>(native, "Instance", nb::type_slots(kSlots))
      .def(
          "__init__",
          [](Instance* self, const Program& program, size_t threads, std::optional<uint64_t> seed) {
            const ReleasedGil released;
            new (self) Instance(Module(program, {threads, seed}));
          },
          "program"_a, "threads"_a, "seed"_a.none())
      .def("run", &Instance::run, "name"_a, "positional"_a, "keywords"_a, "wrap_tensor"_a,
           "wrap_device"_a, "observer"_a.none())
      .def("start_profiling", &Instance::start_profiling)
      .def("stop_profiling", &Instance::stop_profiling)
      .def("save", &Instance::save)
      .def("save_to_bytes", &Instance::save_to_bytes)
      .def("extra_files", &extra_files)
      .def("parameters", &parameters)
      .def("threads", [](const Instance& self) { return self.module().threads(); })
      .def("simd",
           [](const Instance& self) {
             return simd_target_name(self.module().program().simd_target());
           })
      .def("backend", [](const Instance& self) { return self.module().program().backend(); })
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

nb::object run_operator(const std::string& name, const nb::tuple& positional, uint64_t seed,
                        nb::handle wrap_tensor, nb::handle wrap_device) {
  Arguments arguments = from_python(operator_signature(name), positional, nb::dict());
  Value result;
  {
    const ReleasedGil released;
    result = call_operator(name, std::move(arguments.positional), {}, {1, seed});
  }
  return to_python(result, wrap_tensor, wrap_device);
}

// Each parameter's name, type and any default, and the result's type.
nb::tuple describe_operator(const std::string& name) {
  const MethodSignature signature = operator_signature(name);
  const nb::handle as_text(&PyUnicode_Type);
  nb::list described;
  for (const Parameter& each : signature.parameters) {
    nb::list parts(nb::make_tuple(each.name, each.type.str()));
    if (each.default_value) parts.append(to_python(*each.default_value, as_text, as_text));
    described.append(nb::tuple(parts));
  }
  return nb::make_tuple(described, signature.result.str());
}

void bind_operators(nb::module_& native) {
  native.def("operator_names", [] { return builtin_operator_names(); });
  native.def("operator_signature", &describe_operator);
  native.def("call_operator", &run_operator);
}

void bind(nb::module_& native) {
  // Objects that a program still holds when it exits are no leak of ours.
  nb::set_leak_warnings(false);
  register_error_translator();
  bind_source(native);
  bind_tensor(native);
  bind_saving(native);
  bind_profile(native);
  bind_backends(native);
  bind_program(native);
  bind_executorch(native);
  bind_instance(native);
  bind_operators(native);
  bind_delegates(native);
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
