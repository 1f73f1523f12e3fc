#include "instance.h"

#include <litevm/error.h>

#include "gil.h"
#include "values.h"

namespace nb = nanobind;

namespace litevm::python {
namespace {

// Reports a Module's operators to a Python callback, unless that is None, while it lives.
class Observation {
 public:
  Observation(Module& module, nb::handle callback)
      : module_(callback.is_none() ? nullptr : &module) {
    if (module_ == nullptr) return;
    module_->set_observer([callback](const OperatorEvent& event) {
      const AcquiredGil acquired;
      call(callback, lenient_text(event.operator_name), lenient_text(event.module_path),
           snapshot(event.outputs));
    });
  }
  Observation(const Observation&) = delete;
  Observation& operator=(const Observation&) = delete;
  ~Observation() {
    if (module_ != nullptr) module_->set_observer({});
  }

 private:
  Module* module_;
};

}  // namespace

template <class Action>
std::unique_lock<std::recursive_mutex> Instance::take_turn(Action action) {
  const ReleasedGil released;
  std::unique_lock turn(turn_);
  if (std::exchange(in_module_, true)) {
    throw Error(ErrorKind::Argument,
                "a model cannot be called or saved from inside one of its own calls, as by its "
                "observer; load a second one for that");
  }
  try {
    action();
  } catch (...) {
    in_module_ = false;
    throw;
  }
  in_module_ = false;
  return turn;
}

nb::object Instance::run(std::string_view name, const nb::tuple& positional,
                         const nb::dict& keywords, nb::handle wrap_tensor, nb::handle wrap_device,
                         nb::handle observer) {
  Arguments arguments = from_python(module_.program().method(name), positional, keywords);
  Value result;
  const auto turn = take_turn([&] {
    const Observation observation(module_, observer);
    result =
        module_.run_method(name, std::move(arguments.positional), std::move(arguments.keywords));
  });
  return to_python(result, wrap_tensor, wrap_device);
}

void Instance::start_profiling(size_t max_events) {
  take_turn([&] { module_.start_profiling({max_events}); });
}

Profile Instance::stop_profiling() {
  Profile profile;
  take_turn([&] { profile = module_.stop_profiling(); });
  return profile;
}

void Instance::save(const std::filesystem::path& path, const SaveOptions& options) {
  take_turn([&] { module_.save(path, options); });
}

nb::bytes Instance::save_to_bytes(const SaveOptions& options) {
  std::vector<std::byte> bytes;
  take_turn([&] { bytes = module_.save_to_buffer(options); });
  return nb::bytes(bytes.data(), bytes.size());
}

}  // namespace litevm::python
