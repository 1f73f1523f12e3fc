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

// `wrap_tensor` turns each _native.Tensor into the array type that the caller wants.
nanobind::object to_python(const Value& value, nanobind::handle wrap_tensor);

}  // namespace litevm::python
