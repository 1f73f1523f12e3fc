#include "tests/ops/nn/nn_support.h"

namespace litevm::testing {
namespace {

const std::string kMax = "aten::max_pool2d";
const std::string kAverage = "aten::adaptive_avg_pool2d";

TEST_CASE("max_pool2d follows its stride, padding, dilation and ceil_mode, in every dtype") {
  for (const DType dtype : {DType::Float32, DType::Float64, DType::BFloat16, DType::UInt8}) {
    const Tensor image = counting({1, 3, 3}).to(dtype);
    const auto pool = [&](int64_t stride, int64_t padding, int64_t dilation, bool ceil_mode) {
      return run_op(kMax, {image, ints({2}), ints({stride}), ints({padding}), ints({dilation}),
                           ceil_mode})
          .to_vector<float>();
    };
    CHECK(run_op(kMax, {image, ints({2})}).dtype() == dtype);
    CHECK(pool(2, 0, 1, false) == Floats{4});
    CHECK(pool(2, 0, 1, true) == Floats{4, 5, 7, 8});
    CHECK(pool(2, 1, 1, true) == Floats{0, 2, 6, 8});
    CHECK(pool(1, 0, 2, false) == Floats{8});
  }
}

TEST_CASE("adaptive_avg_pool2d averages windows that may overlap") {
  for (const DType dtype : {DType::Float32, DType::Float64, DType::Float16}) {
    const Tensor image = counting({1, 3, 3}).to(dtype);
    CHECK(is_close(run_op(kAverage, {image, ints({2, 2})}), floats({2, 3, 5, 6}, {1, 2, 2}), 0));
    CHECK(is_close(run_op(kAverage, {image, ints({1, 1})}), floats({4}, {1, 1, 1}), 0));
  }
  CHECK(std::isnan(run_op(kAverage, {counting({1, 1, 0, 4}), ints({1, 1})}).item<float>()));
}

TEST_CASE("pooling keeps its input's layout") {
  const Tensor image = random_floats({2, 3, 4, 4}, 0);
  for (const std::string& name : {kMax, kAverage}) {
    const auto pool = [&](const Tensor& input) { return run_op(name, {input, ints({2, 2})}); };
    CHECK(has_layout(pool(image), {2, 3, 2, 2}, {12, 4, 2, 1}));
    CHECK(has_layout(pool(as_channels_last(image)), {2, 3, 2, 2}, {12, 1, 6, 3}));
    CHECK(is_relaid(pool(as_relaid(image))));
    CHECK(is_close(pool(as_relaid(image)), pool(image), 0));
  }
  const Value global = ints({1, 1});
  CHECK(has_layout(run_op(kAverage, {as_relaid(image), global}), {2, 3, 1, 1}, {3, 1, 1, 1}));
  CHECK(
      has_layout(run_op(kAverage, {as_channels_last(image), global}), {2, 3, 1, 1}, {3, 1, 3, 3}));
}

TEST_CASE("pooling names what is wrong with its arguments") {
  const Tensor image = counting({1, 1, 4, 4});
  CHECK_ERROR(call(kMax, {image, ints({5})}), "too small");
  CHECK_ERROR(call(kMax, {image, ints({})}), "kernel_size to have 1 or 2 values");
  CHECK_ERROR(call(kMax, {image, ints({3}), ints({1}), ints({2})}), "at most half");
  CHECK_ERROR(call(kMax, {counting({1, 0, 4, 4}), ints({2})}), "only the batch may be empty");
  CHECK_ERROR(call(kMax, {counting({4, 4}), ints({2})}), "3-D (unbatched) or 4-D");
  CHECK_ERROR(call(kAverage, {image, ints({2, -1})}), "two sizes");
  CHECK_ERROR(call(kAverage, {image, ints({INT64_MAX, 2})}), "overflows");
  CHECK_ERROR(call(kAverage, {image.to(DType::Int64), ints({2, 2})}), "int64");
}

}  // namespace
}  // namespace litevm::testing
