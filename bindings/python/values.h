// Conversion between Python objects and Values.
#pragma once

#include <litevm/module.h>
#include <nanobind/nanobind.h>

#include <vector>

namespace litevm::python {

// Deeper values, and so values that contain themselves, are refused.
inline constexpr size_t kMaxDepth = 200;

struct Arguments {
  std::vector<Value> positional;
  KeywordArguments keywords;
};

// Reads each argument as the type that its parameter declares.
Arguments from_python(const MethodSignature& method, const nanobind::tuple& positional,
                      const nanobind::dict& keywords);

// The wrappers turn each _native.Tensor, and each device's name, into what the caller wants.
nanobind::object to_python(const Value& value, nanobind::handle wrap_tensor,
                           nanobind::handle wrap_device);

// A tuple of copies, with numpy arrays for tensors. Values in mid-run may be ones that no result
// could hold: a class instance becomes None, and a part of a character becomes an escape.
nanobind::object snapshot(std::span<const Value> values);

// As snapshot, for what a file holds for a backend. A str that is not UTF-8 becomes bytes.
nanobind::object stored_to_python(const Value& value);

// For text that may quote a damaged file or a file name, neither of which need be UTF-8.
nanobind::object lenient_text(std::string_view text);

}  // namespace litevm::python
