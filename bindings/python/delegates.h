// Delegate backends that are written in Python. litevm/_delegates.py is the other half.
#pragma once

#include <litevm/error.h>
#include <nanobind/nanobind.h>

#include <memory>
#include <vector>

namespace litevm::python {

// Claims the Python objects behind the delegates of the Module that this thread has just made, for
// its owner to show to the garbage collector. A backend can then refer to its own model.
class DelegateHandles {
 public:
  DelegateHandles();

  int traverse(visitproc visit, void* arg) const;

 private:
  std::vector<std::weak_ptr<PyObject>> handles_;
};

// What to raise for `error`: `translated`, whose cause becomes any exception of a backend that led
// to it. One such as KeyboardInterrupt is raised as it is.
nanobind::object with_backend_cause(const Error& error, nanobind::object translated);

void bind_delegates(nanobind::module_& native);

}  // namespace litevm::python
