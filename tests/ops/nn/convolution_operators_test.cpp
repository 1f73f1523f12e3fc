#include <thread>

#include "tests/ops/nn/nn_support.h"

namespace litevm::testing {
namespace {

Tensor conv2d(const Tensor& input, std::vector<Value> rest) {
  rest.insert(rest.begin(), input);
  return run_op("aten::conv2d", rest);
}

// The arguments after the input, for a 3x3 convolution that keeps the image's size.
std::vector<Value> same_size(int64_t outputs, int64_t inputs, int64_t groups = 1) {
  return {random_floats({outputs, inputs / groups, 3, 3}, 1),
          random_floats({outputs}, 2),
          ints({1, 1}),
          ints({1, 1}),
          ints({1, 1}),
          groups};
}

TEST_CASE("every spelling of a convolution sums its windows, in every dtype") {
  const Tensor expected = floats({18, 22, 30, 34}, {1, 1, 2, 2});
  for (const DType dtype :
       {DType::Float32, DType::Float64, DType::Float16, DType::BFloat16, DType::Int64}) {
    std::vector<Value> arguments{counting({1, 1, 3, 3}).to(dtype),
                                 floats({1, 1, 1, 1}, {1, 1, 2, 2}).to(dtype),
                                 floats({10}).to(dtype),
                                 ints({1}),
                                 ints({0}),
                                 ints({1})};
    const Tensor result = run_op("aten::conv2d", arguments);
    CHECK(result.dtype() == dtype);
    CHECK(is_close(result, expected, 0));
    arguments.insert(arguments.end(), {false, ints({0, 0}), 1});
    CHECK(is_close(run_op("aten::convolution", arguments), expected, 0));
    arguments.insert(arguments.end(), {false, false, true});
    CHECK(is_close(run_op("aten::_convolution.deprecated", arguments), expected, 0));
    arguments.emplace_back(true);
    CHECK(is_close(run_op("aten::_convolution", arguments), expected, 0));
  }
}

TEST_CASE("float32 and float64 convolutions agree on groups, strides and dilation") {
  const auto result = [](DType dtype) {
    return conv2d(random_floats({2, 6, 9, 8}, 0).to(dtype),
                  {random_floats({4, 3, 3, 2}, 1).to(dtype), random_floats({4}, 2).to(dtype),
                   ints({2, 1}), ints({1, 2}), ints({1, 3}), 2});
  };
  CHECK(result(DType::Float32).shape() == IntSpan{2, 4, 5, 9});
  CHECK(is_close(result(DType::Float32), result(DType::Float64)));
}

TEST_CASE("a convolution's result is channels-last if its input or its weight is") {
  const Tensor input = random_floats({2, 3, 4, 4}, 0);
  const Tensor weight = random_floats({2, 3, 2, 2}, 1);
  const Tensor plain = conv2d(input, {weight});
  CHECK(has_layout(plain, {2, 2, 3, 3}, {18, 9, 3, 1}));
  for (const Tensor& result :
       {conv2d(as_channels_last(input), {weight}), conv2d(input, {as_channels_last(weight)})}) {
    CHECK(has_layout(result, {2, 2, 3, 3}, {18, 1, 6, 2}));
    CHECK(is_close(result, plain));
  }
  CHECK(apparent_format(conv2d(as_relaid(input), {weight})) == MemoryFormat::Contiguous);
  CHECK(has_layout(conv2d(counting({3, 4, 4}), {as_channels_last(weight)}), {2, 3, 3}, {1, 6, 2}));
  CHECK(has_layout(conv2d(counting({0, 3, 4, 4}), {weight}), {0, 2, 3, 3}, {18, 9, 3, 1}));
}

TEST_CASE("a convolution names what is wrong with its arguments") {
  const Tensor input = counting({1, 4, 5, 5});
  const Tensor weight = counting({2, 4, 3, 3});
  const Value one = ints({1});
  CHECK_ERROR(conv2d(counting({1, 5, 5, 3}), {weight}), "needs 4 input channels, got 5");
  CHECK_ERROR(conv2d(counting({5, 5}), {weight}), "3-D (unbatched) or 4-D");
  CHECK_ERROR(conv2d(counting({1, 4, 2, 5}), {weight}), "the kernel spans [3, 3]");
  CHECK_ERROR(conv2d(counting({1, 4, 0, 5}), {weight, {}, one, ints({2})}), "may be empty");
  CHECK_ERROR(conv2d(input.to(DType::Float64), {weight}), "expected a float32 input");
  CHECK_ERROR(conv2d(input, {weight, counting({3})}), "needs a bias of shape [2]");
  CHECK_ERROR(conv2d(input, {weight, {}, ints({0})}), "stride");
  CHECK_ERROR(conv2d(input, {weight, {}, ints({1, 1, 1})}), "1 or 2 values");
  CHECK_ERROR(conv2d(input, {weight, {}, one, ints({INT64_MAX})}), "padding");
  CHECK_ERROR(conv2d(input, {weight, {}, one, one, one, 0}), "groups to be positive");
  CHECK_ERROR(conv2d(input, {weight, {}, one, one, one, 3}), "multiple of groups=3");
  CHECK_ERROR(call("aten::convolution", {input, weight, {}, one, one, one, true, ints({0}), 1}),
              "needs a 4-D input with 2 channels");
  const Tensor six = counting({1, 1, 1, 1, 1, 1});
  CHECK_ERROR(call("aten::convolution", {six, six, {}, one, one, one, false, one, 1}),
              "at most 5 dimensions");
}

TEST_CASE("a prepared convolution equals the operators that it absorbs") {
  constexpr int64_t kChannels = 32;
  const Tensor input = random_floats({1, kChannels, 12, 13}, 3);
  const Tensor residual = random_floats(input.shape(), 4);
  const std::vector<Value> norm{random_floats({kChannels}, 5),
                                random_floats({kChannels}, 6),
                                random_floats({kChannels}, 7),
                                counting({kChannels}),
                                false,
                                0.1,
                                0.5,
                                true};
  Epilogue epilogue = builtin_registry()
                          .find("aten::batch_norm")
                          ->row()
                          .epilogue_hook(fastest_context(), after_unknown(norm))
                          .value();
  epilogue.adds_residual = true;
  epilogue.clamp = Clamp{0, 6};
  for (const int64_t groups : {int64_t{1}, int64_t{4}, kChannels}) {
    const std::vector<Value> rest = same_size(kChannels, kChannels, groups);
    std::vector<Value> arguments = norm;
    arguments.insert(arguments.begin(), conv2d(input, rest));
    const Tensor expected = add_and_clamp(run_op("aten::batch_norm", arguments), residual, {0, 6});
    for (const Layout layout : {Layout::Exact, Layout::Free}) {
      const auto prepared = prepare_op("aten::conv2d", rest, epilogue, layout);
      const Tensor result = run_prepared(prepared, input, residual);
      CHECK(is_close(result, expected));
      CHECK(is_relaid(result) == (layout == Layout::Free));
      CHECK(is_close(run_prepared(prepared, as_relaid(input), as_relaid(residual)), expected));
    }
  }
}

TEST_CASE("a prepared convolution declines anything but the plain case") {
  const auto prepared = prepare_op("aten::conv2d", same_size(2, 2), {.adds_residual = true});
  const Tensor fitting = counting({1, 2, 4, 4});
  CHECK(run_prepared(prepared, fitting, fitting).defined());
  CHECK(prepared->result_rank() == 4);
  for (const Tensor& other : {counting({2, 4, 4}), counting({1, 1, 4, 4}), counting({0, 2, 4, 4}),
                              fitting.to(DType::Float64), as_channels_last(fitting)}) {
    CHECK_FALSE(run_prepared(prepared, other, fitting).defined());
    CHECK_FALSE(run_prepared(prepared, fitting, other).defined());
  }
  CHECK(prepare_op("aten::conv2d", same_size(2, 2), {.affine = ChannelAffine{{1}, {0}}}) ==
        nullptr);
  CHECK(prepare_op("aten::conv2d", same_size(3, 2, 2)) == nullptr);
}

TEST_CASE("an infinite pixel reaches only the windows that hold it") {
  const Tensor input = random_floats({1, 32, 24, 24}, 0);
  input.data<float>()[5 * 24 + 5] = kInfinity;
  const Floats result =
      run_prepared(prepare_op("aten::conv2d", same_size(32, 32)), input).to_vector<float>();
  CHECK(std::ranges::count_if(result, [](float value) { return std::isinf(value); }) == 9 * 32);
  CHECK(std::ranges::none_of(result, [](float value) { return std::isnan(value); }));
}

TEST_CASE("two threads may both be the first to run a prepared convolution") {
  const Tensor input = random_floats({1, 24, 10, 10}, 0);
  const auto prepared = prepare_op("aten::conv2d", same_size(24, 24));
  Tensor results[2];
  const auto run = [&](int i) { results[i] = prepared->run(fastest_context(), input, nullptr); };
  std::thread other(run, 1);
  run(0);
  other.join();
  for (const Tensor& result : results) CHECK(is_close(result, conv2d(input, same_size(24, 24))));
}

}  // namespace
}  // namespace litevm::testing
