// Calling Python, and releasing the GIL, in ways that are safe for daemon threads.
//
// Before 3.14, an exiting Python ends any other thread that asks for the GIL with pthread_exit,
// whose unwinding aborts the process at the first noexcept frame. Here such a thread sleeps until
// the process ends, as it does in later versions.
#pragma once

#include <cxxabi.h>
#include <nanobind/nanobind.h>
#include <unistd.h>

namespace litevm::python {

// For a `body` that may ask for the GIL, as any call into Python does.
template <class Body>
auto sleep_if_python_exits(Body body) {
  try {
    return body();
  } catch (const abi::__forced_unwind&) {
    for (;;) pause();
  }
}

// Calls a function written in Python. Arguments are converted first, so that nothing is left to
// release, without the GIL, if the thread is ended.
template <class... Arguments>
nanobind::object call(nanobind::handle function, Arguments&&... arguments) {
  const nanobind::tuple packed = nanobind::make_tuple(std::forward<Arguments>(arguments)...);
  PyObject* result =
      sleep_if_python_exits([&] { return PyObject_CallObject(function.ptr(), packed.ptr()); });
  if (result == nullptr) throw nanobind::python_error();
  return nanobind::steal(result);
}

// A function of litevm._convert.
inline nanobind::object helper(const char* name) {
  // Importing costs microseconds even when it has been done. The GIL guards this; it is never
  // freed.
  static PyObject* module = nullptr;
  if (module == nullptr) module = nanobind::module_::import_("litevm._convert").release().ptr();
  return nanobind::handle(module).attr(name);
}

class ReleasedGil {
 public:
  ReleasedGil() = default;
  ReleasedGil(const ReleasedGil&) = delete;
  ReleasedGil& operator=(const ReleasedGil&) = delete;
  ~ReleasedGil() {
    sleep_if_python_exits([this] { PyEval_RestoreThread(state_); });
  }

 private:
  PyThreadState* state_ = PyEval_SaveThread();
};

// Takes the GIL on any thread, whether or not that holds it already.
class AcquiredGil {
 public:
  AcquiredGil() = default;
  AcquiredGil(const AcquiredGil&) = delete;
  AcquiredGil& operator=(const AcquiredGil&) = delete;
  ~AcquiredGil() { PyGILState_Release(state_); }

 private:
  PyGILState_STATE state_ = sleep_if_python_exits(PyGILState_Ensure);
};

}  // namespace litevm::python
