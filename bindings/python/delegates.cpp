#include "delegates.h"

#include <litevm/delegate.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>

#include "gil.h"
#include "values.h"

namespace nb = nanobind;

namespace litevm::python {
namespace {

// What a backend's code leaves on its thread for the caller of the library.
struct Aftermath {
  std::vector<std::weak_ptr<PyObject>> unclaimed;
  // An Error holds only text, so the exception behind the latest one waits here.
  PyObject* cause = nullptr;
  std::string cause_text;
};

thread_local Aftermath aftermath;

// For running a backend's code, which may itself load and call models.
class Excursion {
 public:
  Excursion() : outer_(std::exchange(aftermath, {})) {}
  Excursion(const Excursion&) = delete;
  ~Excursion() { Py_XDECREF(std::exchange(aftermath, std::move(outer_)).cause); }

 private:
  Aftermath outer_;
};

nb::object python_half(const char* name) {
  static PyObject* module = nullptr;  // As in helper().
  if (module == nullptr) module = nb::module_::import_("litevm._delegates").release().ptr();
  return nb::handle(module).attr(name);
}

template <class Body>
auto in_python(Body body) {
  const AcquiredGil acquired;
  try {
    const Excursion excursion;
    return body();
  } catch (const nb::python_error& error) {
    const nb::object cause = nb::borrow(error.value());
    const nb::bytes described(call(python_half("describe_exception"), cause));
    const std::string text(described.c_str(), described.size());
    Py_XDECREF(std::exchange(aftermath.cause, cause.inc_ref().ptr()));
    aftermath.cause_text = text;
    throw Error(ErrorKind::Operator, text);
  }
}

// This is what runs the backend's destroy(), unless the garbage collector already has.
void release_handle(PyObject* handle) {
  const AcquiredGil acquired;
  const Excursion excursion;
  sleep_if_python_exits([=] { Py_DECREF(handle); });
}

nb::bytes bytes_of(const Tensor& tensor) {
  return nb::bytes(tensor.raw_data(), static_cast<size_t>(tensor.numel()));
}

nb::bytes bytes_of(const std::string& text) {
  return nb::bytes(text.data(), text.size());
}

nb::object spec_for_python(const DelegateSpec& spec) {
  const nb::object find_data =
      nb::cpp_function([find = spec.find_data](std::string_view key) -> nb::object {
        const Tensor found = find(key);
        if (!found.defined()) return nb::none();
        return bytes_of(found);
      });
  const nb::object make = python_half("DelegateSpec");
  if (spec.format == DelegateSpec::Format::Ptl) {
    return call(make, "ptl", stored_to_python(spec.payload), stored_to_python(spec.compile_specs),
                find_data);
  }
  nb::dict specs;
  for (const auto& [key, bytes] : spec.compile_specs.as_dict().items())
    specs[lenient_text(key.as_str())] = bytes_of(bytes.as_str());
  return call(make, "pte", bytes_of(spec.payload.as_tensor()), specs, find_data);
}

class PythonDelegate final : public Delegate {
 public:
  explicit PythonDelegate(std::shared_ptr<PyObject> handle) : handle_(std::move(handle)) {}

  std::vector<Value> execute(const DelegateCall& given) override {
    return in_python([&] {
      const nb::handle as_text(&PyUnicode_Type);
      const nb::object read_only = python_half("to_read_only");
      const nb::object writable = python_half("to_writable");
      nb::list arguments;
      for (size_t i = 0; i < given.arguments.size(); ++i) {
        const nb::handle wrap = i < given.first_writable ? read_only : writable;
        arguments.append(to_python(given.arguments[i], wrap, as_text));
      }
      const nb::object results = call(python_half("execute"), nb::handle(handle_.get()),
                                      lenient_text(given.method), arguments);
      const MethodSignature reading{"return", {{"outputs", {TypeKind::List, {TypeKind::Any}}}}};
      const Value list = from_python(reading, nb::make_tuple(results), nb::dict()).positional[0];
      return list.as_list().items();
    });
  }

 private:
  std::shared_ptr<PyObject> handle_;
};

// Holds no Python object, since the registry outlives the interpreter.
class PythonBackend final : public DelegateBackend {
 public:
  explicit PythonBackend(std::string id) : id_(std::move(id)) {}

  bool is_available() override {
    return in_python([&] { return call(python_half("ask_if_available"), id_).ptr() == Py_True; });
  }

  std::unique_ptr<Delegate> init(const DelegateSpec& spec) override {
    std::shared_ptr<PyObject> handle = in_python([&] {
      nb::object running = call(python_half("RunningDelegate"), id_, spec_for_python(spec));
      return std::shared_ptr<PyObject>(running.release().ptr(), release_handle);
    });
    std::erase_if(aftermath.unclaimed, [](const auto& each) { return each.expired(); });
    aftermath.unclaimed.emplace_back(handle);
    return std::make_unique<PythonDelegate>(std::move(handle));
  }

 private:
  std::string id_;
};

}  // namespace

DelegateHandles::DelegateHandles() : handles_(std::exchange(aftermath.unclaimed, {})) {}

int DelegateHandles::traverse(visitproc visit, void* arg) const {
  for (const std::weak_ptr<PyObject>& each : handles_) {
    const std::shared_ptr<PyObject> handle = each.lock();
    Py_VISIT(handle.get());
  }
  return 0;
}

nb::object with_backend_cause(const Error& error, nb::object translated) {
  if (aftermath.cause == nullptr || !error.message().ends_with(aftermath.cause_text))
    return translated;
  nb::object cause = nb::steal(std::exchange(aftermath.cause, nullptr));
  if (!nb::isinstance(cause, PyExc_Exception)) return cause;
  translated.attr("__cause__") = cause;
  return translated;
}

void bind_delegates(nb::module_& native) {
  native.def("register_delegate", [](const std::string& id) {
    register_delegate(id, std::make_shared<PythonBackend>(id));
  });
  native.def("unregister_delegate", &unregister_delegate);
  native.def("is_delegate_available", &is_delegate_available);
  native.def("delegate_names", [] {
    nb::list names;
    for (const std::string& name : delegate_names()) names.append(lenient_text(name));
    return names;
  });
}

}  // namespace litevm::python
