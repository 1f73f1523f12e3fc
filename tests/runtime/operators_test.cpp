#include <stdexcept>

#include "tests/support/assembled.h"

using namespace litevm;
using namespace litevm::testing;

namespace {

const std::filesystem::path kBrighten =
    std::filesystem::path(LITEVM_FIXTURES) / "../../examples/custom_operator/brighten.ptl";
const std::string kGamma = "app::gamma(Tensor image, float exponent=3.0) -> Tensor";

// The model computes gamma(x / 100) * 100.
Module brighten_with(std::vector<CustomOperator> operators, bool optimize = true) {
  return load(kBrighten, {.optimize = optimize, .operators = std::move(operators)}, {.threads = 1});
}

Tensor power(const Tensor& image, double exponent) {
  return call_operator("aten::pow.Tensor_Scalar", {image, exponent}).as_tensor();
}

}  // namespace

TEST_CASE("a custom operator runs with the defaults of its schema") {
  for (const bool optimize : kOptimizerOffAndOn) {
    Module model = brighten_with({custom_operator<power>(kGamma)}, optimize);
    CHECK(values_of(model.forward({floats({100, 200})})) == std::vector<float>{100, 800});
  }
}

TEST_CASE("a custom operator may keep a tensor, and the model then leaves it alone") {
  Tensor kept;
  const auto keep = [&](Context&, Arguments arguments, Value* results) {
    *results = kept = arguments[0].as_tensor();
  };
  Module model = brighten_with({{kGamma, keep}});
  CHECK(values_of(model.forward({floats({200})})) == std::vector<float>{200});
  CHECK(values_of(kept) == std::vector<float>{2});
}

TEST_CASE("a custom operator hides a built-in one of the same name") {
  constexpr auto kFirst = [](const Tensor& self, const Value&) { return self; };
  Module model = brighten_with(
      {custom_operator<power>(kGamma),
       custom_operator<kFirst>("aten::mul.Scalar(Tensor self, Scalar other) -> Tensor")});
  CHECK(values_of(model.forward({floats({200})})) == std::vector<float>{8});
}

TEST_CASE("a custom operator's failure names it") {
  constexpr auto kThrows = [](const Tensor&, double) -> Tensor {
    throw std::domain_error("too dark");
  };
  Module throwing = brighten_with({custom_operator<kThrows>(kGamma)});
  CHECK_ERROR(throwing.forward({floats({1})}), "app::gamma: too dark");

  constexpr auto kWrongKind = [](const Tensor&, double) { return Value(int64_t{1}); };
  Module wrong = brighten_with({custom_operator<kWrongKind>(kGamma)});
  CHECK_ERROR(wrong.forward({floats({1})}), "returned 1 where its schema says Tensor");

  constexpr auto kUndefined = [](const Tensor&, double) { return Tensor(); };
  Module undefined = brighten_with({custom_operator<kUndefined>(kGamma)});
  CHECK_ERROR(undefined.forward({floats({1})}), "where its schema says Tensor");
}

TEST_CASE("a custom operator that cannot work is refused at load") {
  const CustomOperator good = custom_operator<power>(kGamma);
  CHECK_ERROR(brighten_with({}), "app::gamma");
  CHECK_ERROR(brighten_with({good, good}), "app::gamma is given twice");
  CHECK_ERROR(brighten_with({{kGamma}}), "app::gamma has no function");
  CHECK_ERROR(brighten_with({custom_operator<power>("app::gamma(Tensor image) -> Tensor")}),
              "the schema has 1 arguments, but the function has 2");
  CHECK_ERROR(brighten_with({custom_operator<power>("app::gamma(Tensor x, int n=2) -> Tensor")}),
              "argument 2 is int in the schema, but float in the function");
}

TEST_CASE("a built-in operator can be called by name, with keywords and defaults") {
  const Tensor x = floats({1, 5, 3, 2}, {2, 2});
  CHECK(values_of(call_operator("aten::add.Tensor", {x, x}, {{"alpha", int64_t{2}}})) ==
        std::vector<float>{3, 15, 9, 6});
  const Value largest = call_operator("aten::max.dim", {x, int64_t{1}});
  CHECK(values_of(largest.as_tuple()[1]) == std::vector<float>{1, 0});
  CHECK(operator_signature("aten::relu").str() == "aten::relu(self: Tensor) -> Tensor");
  CHECK_ERROR(call_operator("aten::nothing", {}), "no operator aten::nothing");
  CHECK_ERROR(call_operator("aten::relu", {int64_t{1}}), "expected a value of type 'Tensor'");
}
