#include "tests/support/helpers.h"

#include <numeric>

#include "core/generator.h"
#include "ops/builtin.h"

namespace litevm::testing {

Tensor floats(const std::vector<float>& values, IntSpan shape) {
  return Tensor::from_values(values, shape.empty() ? Dims{std::ssize(values)} : Dims(shape));
}

Tensor counting(IntSpan shape) {
  Tensor tensor = Tensor::empty(shape);
  std::iota(tensor.data<float>(), tensor.data<float>() + tensor.numel(), 0.0F);
  return tensor;
}

Tensor random_floats(IntSpan shape, uint32_t seed) {
  Generator generator(seed);
  Tensor tensor = Tensor::empty(shape);
  std::generate_n(tensor.data<float>(), tensor.numel(),
                  [&] { return 2 * generator.next_float() - 1; });
  return tensor;
}

Value ints(IntSpan values) {
  return detail::Boxing<Dims>::box(values);
}

std::string error_text(FunctionRef<void()> body) {
  try {
    body();
  } catch (const Error& error) {
    return error.what();
  }
  return "no error";
}

Value call(Context& context, const std::string& name, std::vector<Value> arguments) {
  const auto callee = builtin_registry().find(name);
  LITEVM_CHECK(callee != nullptr, "there is no operator {}", name);
  const Schema& schema = callee->schema();
  while (arguments.size() < schema.arguments.size()) {
    arguments.push_back(schema.arguments[arguments.size()].default_value.value());
  }
  std::vector<const Value*> pointers;
  pointers.reserve(arguments.size());
  for (const Value& argument : arguments) pointers.push_back(&argument);
  std::vector<Value> results(schema.results.size());
  callee->invoke(context, Arguments(pointers), results.data());
  return results.size() == 1 ? results.front() : Value::tuple(results);
}

Value call(const std::string& name, std::vector<Value> arguments) {
  Generator generator(0);
  Context context({.generator = &generator, .simd = supported_simd_targets().front()});
  return call(context, name, std::move(arguments));
}

}  // namespace litevm::testing
