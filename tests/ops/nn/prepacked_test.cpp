#include "tests/ops/nn/nn_support.h"

namespace litevm::testing {
namespace {

Value restore(const std::string& name, std::vector<Value> state) {
  const std::string qualified = "__torch__.torch.classes.xnnpack." + name;
  Value object = Object::make(qualified);
  object.as_object().native = builtin_registry().find_class(qualified)->restore(
      fastest_context(), Value::tuple(std::move(state)));
  return object;
}

Value convolution_context(const Tensor& weight, const Value& low, const Value& high) {
  return restore("Conv2dOpContext",
                 {weight, {}, ints({1, 1}), ints({0, 0}), ints({1, 1}), 1, low, high});
}

TEST_CASE("a prepacked convolution clamps, and takes its format from the input alone") {
  const Tensor input = random_floats({2, 3, 4, 4}, 0);
  const Tensor weight = as_channels_last(random_floats({4, 3, 2, 2}, 1));
  const auto run = [&](const Tensor& image) {
    return run_op("prepacked::conv2d_clamp_run", {image, convolution_context(weight, 0, 0.5)});
  };
  CHECK(is_close(run(input), add_and_clamp(run_op("aten::conv2d", {input, weight}), {}, {0, 0.5})));
  CHECK(has_layout(run(input), {2, 4, 3, 3}, {36, 9, 3, 1}));
  CHECK(has_layout(run(as_channels_last(input)), {2, 4, 3, 3}, {36, 1, 12, 4}));
  CHECK(has_layout(run(counting({2, 3, 2, 2})), {2, 4, 1, 1}, {4, 1, 4, 4}));
}

TEST_CASE("only another clamp can be fused after a context's own") {
  const std::string name = "prepacked::conv2d_clamp_run";
  const Tensor weight = floats({1}, {1, 1, 1, 1});
  const Value clamped = convolution_context(weight, 1, 4);
  const auto both = prepare_op(name, {clamped}, {.clamp = Clamp{2, 9}});
  CHECK(run_prepared(both, counting({1, 1, 1, 6})).to_vector<float>() == Floats{2, 2, 2, 3, 4, 4});
  for (const Epilogue& epilogue :
       {Epilogue{.adds_residual = true}, Epilogue{.affine = ChannelAffine{{2}, {0}}}}) {
    CHECK(prepare_op(name, {clamped}, epilogue) == nullptr);
    CHECK(prepare_op(name, {convolution_context(weight, {}, {})}, epilogue) != nullptr);
  }
}

TEST_CASE("a prepacked linear layer clamps, prepared or not") {
  const std::string name = "prepacked::linear_clamp_run";
  const Value layer = restore("LinearOpContext", {counting({2, 3}), floats({1, 2}), {}, 20.0});
  const Floats expected{6, 16, 15, 20};
  CHECK(run_op(name, {counting({2, 3}), layer}).to_vector<float>() == expected);
  CHECK(run_prepared(prepare_op(name, {layer}), counting({2, 3})).to_vector<float>() == expected);
  CHECK_ERROR(call("prepacked::conv2d_clamp_run", {counting({1, 1, 1, 1}), layer}), "cannot use");
  CHECK(prepare_op("prepacked::conv2d_clamp_run", {layer}) == nullptr);
}

TEST_CASE("a damaged context is refused when it is restored") {
  CHECK_ERROR(restore("LinearOpContext", {counting({2, 3})}), "4 items, got 1");
  CHECK_ERROR(restore("LinearOpContext", {counting({2, 3}), counting({3}), {}, {}}),
              "a bias for each");
  CHECK_ERROR(convolution_context(counting({2, 3}), {}, {}), "4-D float32 weight");
  CHECK_ERROR(convolution_context(counting({1, 1, 1, 1}), 2, 1), "output_min below output_max");
}

}  // namespace
}  // namespace litevm::testing
