#include "tests/ops/nn/nn_support.h"

namespace litevm::testing {
namespace {

// Maps the two channels by x - 1 + 10 and (x - 2) * 3 + 20.
std::vector<Value> two_channels(DType dtype = DType::Float32, bool training = false) {
  return {floats({2, 9}).to(dtype),
          floats({10, 20}).to(dtype),
          floats({1, 2}).to(dtype),
          floats({3, 8}).to(dtype),
          training,
          0.5,
          1.0,
          true};
}

Tensor batch_norm(const Tensor& input, std::vector<Value> rest = two_channels()) {
  rest.insert(rest.begin(), input);
  return run_op("aten::batch_norm", rest);
}

TEST_CASE("batch_norm maps dimension 1, in any rank, dtype and layout") {
  CHECK(batch_norm(counting({2, 2})).to_vector<float>() == Floats{9, 17, 11, 23});
  const Tensor image = counting({1, 2, 1, 2});
  const Tensor expected = floats({9, 10, 20, 23}, image.shape());
  for (const DType dtype : {DType::Float32, DType::Float64, DType::Float16})
    CHECK(is_close(batch_norm(image.to(dtype), two_channels(dtype)), expected, 0));
  CHECK(batch_norm(image.to(DType::Float16)).dtype() == DType::Float16);
  CHECK(is_close(batch_norm(as_channels_last(image)), expected, 0));
  CHECK(has_layout(batch_norm(as_channels_last(image)), image.shape(), {4, 1, 4, 2}));
  CHECK(is_close(batch_norm(as_relaid(image)), expected, 0));
  CHECK(is_relaid(batch_norm(as_relaid(image))));
}

TEST_CASE("a prepared batch_norm absorbs a clamp, and agrees with arithmetic on every target") {
  constexpr int64_t kChannels = 31;
  const Tensor scale = random_floats({kChannels}, 1);
  const Tensor shift = random_floats({kChannels}, 2);
  const Tensor zeros = floats(Floats(kChannels));
  const Clamp clamp{0, 0.5F};
  const std::vector<Value> rest{scale, shift, zeros, zeros, false, 0.1, 1.0, true};
  const auto prepared = prepare_op("aten::batch_norm", rest, {.clamp = clamp}, Layout::Free);
  REQUIRE(prepared != nullptr);
  const Tensor image = random_floats({2, kChannels, 1, 47}, 3);
  image.data<float>()[50] = kNaN;
  Floats values = image.to_vector<float>();
  for (size_t i = 0; i < values.size(); ++i) {
    const size_t c = i / 47 % kChannels;
    values[i] = values[i] * scale.data<float>()[c] + shift.data<float>()[c];
  }
  const Tensor expected = add_and_clamp(floats(values, image.shape()), {}, clamp);
  on_every_target([&](Context& context) {
    for (const Tensor& input : {image, as_relaid(image), as_channels_last(image)}) {
      const Tensor result = prepared->run(context, input, nullptr);
      CHECK(is_close(result, expected));
      CHECK(result.strides() == input.strides());
    }
  });
  CHECK_FALSE(run_prepared(prepared, counting({2, 3})).defined());
  CHECK(prepare_op("aten::batch_norm", rest, {.adds_residual = true}) == nullptr);
}

TEST_CASE("batch_norm in training uses the batch's statistics and updates the running ones") {
  // The means are 2 and 10, and the variances 4 and 16, or 8 and 32 without their bias.
  const Tensor mean = floats({0, 2});
  const Tensor variance = floats({2, 4});
  const Tensor result =
      batch_norm(floats({0, 14, 4, 6}, {2, 2}), {{}, {}, mean, variance, true, 0.25, 0.0, true});
  CHECK(result.to_vector<float>() == Floats{-1, 1, 1, -1});
  CHECK(mean.to_vector<float>() == Floats{0.5, 4});
  CHECK(variance.to_vector<float>() == Floats{3.5, 11});
}

TEST_CASE("batch_norm names what is wrong with its arguments") {
  CHECK_ERROR(batch_norm(counting({2})), "at least 2 dimensions");
  CHECK_ERROR(batch_norm(counting({2, 3})), "running_mean to have 3 elements, got 2");
  CHECK_ERROR(batch_norm(counting({2, 2}).to(DType::Float64)), "to be float64, got float32");
  CHECK_ERROR(batch_norm(counting({2, 2}), {{}, {}, {}, {}, false, 0.1, 0.1, true}), "evaluation");
}

TEST_CASE("batch_norm is an epilogue only in evaluation, with float32 statistics that are known") {
  const auto describe = [](KnownArguments arguments) {
    return builtin_registry()
        .find("aten::batch_norm")
        ->row()
        .epilogue_hook(fastest_context(), arguments);
  };
  const std::vector<Value> rest = two_channels();
  std::vector<const Value*> known = after_unknown(rest);
  const ChannelAffine affine = describe(known).value().affine.value();
  CHECK(affine.scale == std::vector<double>{1, 3});
  CHECK(affine.shift == std::vector<double>{9, 14});
  known[3] = nullptr;
  CHECK_FALSE(describe(known).has_value());
  CHECK_FALSE(describe(after_unknown(two_channels(DType::Float32, true))).has_value());
  CHECK_FALSE(describe(after_unknown(two_channels(DType::Float64))).has_value());
}

}  // namespace
}  // namespace litevm::testing
