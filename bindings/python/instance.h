// A Module that Python's threads can share.
#pragma once

#include <litevm/module.h>
#include <nanobind/nanobind.h>

#include <mutex>

#include "delegates.h"

namespace litevm::python {

// Calls take turns until each result has been converted: a result may be one of the model's own
// lists, which the next call could change.
class Instance {
 public:
  explicit Instance(Module module) : module_(std::move(module)) {}

  const Module& module() const { return module_; }
  const DelegateHandles& delegates() const { return delegates_; }

  // `observer` may be None. It comes with each call, so that only Python objects hold it and the
  // garbage collector can free one that refers to its own model.
  nanobind::object run(std::string_view name, const nanobind::tuple& positional,
                       const nanobind::dict& keywords, nanobind::handle wrap_tensor,
                       nanobind::handle wrap_device, nanobind::handle observer);

  void start_profiling(size_t max_events);
  Profile stop_profiling();

  void save(const std::filesystem::path& path, const SaveOptions& options);
  nanobind::bytes save_to_bytes(const SaveOptions& options);

 private:
  // Waits for the turn and runs `action`, both without the GIL. Returns the turn, still held.
  template <class Action>
  std::unique_lock<std::recursive_mutex> take_turn(Action action);

  Module module_;
  DelegateHandles delegates_;
  // Recursive, since a finalizer that runs during conversion may call the model.
  std::recursive_mutex turn_;
  bool in_module_ = false;
};

}  // namespace litevm::python
