#include "tests/ops/nn/nn_support.h"

namespace litevm::testing {
namespace {

const std::string kSoftmax = "aten::softmax.int";

TEST_CASE("softmax normalises the dimension that it is given, in every floating dtype") {
  for (const DType dtype : {DType::Float32, DType::Float64, DType::Float16}) {
    const Tensor input = floats({0, -kInfinity, 0, 0}, {2, 2}).to(dtype);
    CHECK(run_op(kSoftmax, {input, 0}).dtype() == dtype);
    CHECK(run_op(kSoftmax, {input, 0}).to_vector<float>() == Floats{0.5, 0, 0.5, 1});
    CHECK(run_op(kSoftmax, {input, -1}).to_vector<float>() == Floats{1, 0, 0.5, 0.5});
  }
  CHECK(run_op(kSoftmax, {counting({}), 0}).item<float>() == 1);
}

TEST_CASE("softmax gives a contiguous result") {
  const Tensor image = as_channels_last(counting({2, 3, 4, 4}));
  CHECK(has_layout(run_op(kSoftmax, {image, 1}), image.shape(), {48, 16, 4, 1}));
}

TEST_CASE("softmax takes integers only with a dtype, and only a dimension that exists") {
  const Tensor integers = floats({3, 3}).to(DType::Int64);
  CHECK(run_op(kSoftmax, {integers, 0, static_cast<int>(DType::Float32)}).to_vector<float>() ==
        Floats{0.5, 0.5});
  CHECK_ERROR(call(kSoftmax, {integers, 0}), "int64");
  CHECK_ERROR(call(kSoftmax, {counting({2}), 1}), "out of range");
}

}  // namespace
}  // namespace litevm::testing
