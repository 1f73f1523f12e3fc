// What most tests need: small tensors, the text of an error, and a way to call an operator by name.
#pragma once

#include <doctest/doctest.h>
#include <litevm/litevm.h>

#include <string>
#include <vector>

#include "core/context.h"
#include "core/function_ref.h"

namespace litevm::testing {

// 1-D unless a shape is given.
Tensor floats(const std::vector<float>& values, IntSpan shape = {});
// 0, 1, 2, ...
Tensor counting(IntSpan shape);
// Uniform in [-1, 1), the same for the same seed.
Tensor random_floats(IntSpan shape, uint32_t seed);
Value ints(IntSpan values);

// The what() of the Error that `body` throws, or "no error".
std::string error_text(FunctionRef<void()> body);

// Calls a built-in operator, filling in defaults. Several results come back as a tuple.
Value call(Context& context, const std::string& name, std::vector<Value> arguments);
// As above, on one thread and the fastest SIMD target.
Value call(const std::string& name, std::vector<Value> arguments);

}  // namespace litevm::testing

#define CHECK_ERROR(expression, part)                                                     \
  do {                                                                                    \
    const std::string error = ::litevm::testing::error_text([&] { (void)(expression); }); \
    CHECK_MESSAGE(error.find(part) != std::string::npos, error);                          \
  } while (false)
