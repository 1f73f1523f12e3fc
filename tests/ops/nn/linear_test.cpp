#include "tests/ops/nn/nn_support.h"

namespace litevm::testing {
namespace {

TEST_CASE("matrix products are right in every dtype") {
  for (const DType dtype : {DType::Float32, DType::Float64, DType::Float16, DType::Int32}) {
    const Tensor left = counting({2, 3}).to(dtype);
    const Tensor right = counting({3, 2}).to(dtype);
    const Tensor bias = floats({1, 2}).to(dtype);
    const Tensor product = run_op("aten::mm", {left, right});
    CHECK(product.dtype() == dtype);
    CHECK(product.to_vector<float>() == Floats{10, 13, 28, 40});
    CHECK(run_op("aten::addmm", {bias, left, right}).to_vector<float>() == Floats{11, 15, 29, 42});
    CHECK(run_op("aten::addmm", {product, left, right, 3, -1}).to_vector<float>() ==
          Floats{20, 26, 56, 80});
    CHECK(run_op("aten::linear", {left, left, bias}).to_vector<float>() == Floats{6, 16, 15, 52});
  }
}

TEST_CASE("addmm ignores a NaN that it multiplies by zero") {
  const Tensor one = floats({1}, {1, 1});
  CHECK(run_op("aten::addmm", {floats({kNaN}), one, one, 0, 2}).item<float>() == 2);
}

TEST_CASE("linear takes any leading dimensions, a 1-D weight and a bias that broadcasts") {
  const Tensor weight = counting({4, 3});
  CHECK(has_layout(run_op("aten::linear", {counting({3}), weight}), {4}, {1}));
  CHECK(has_layout(run_op("aten::linear", {counting({5, 2, 3}), weight}), {5, 2, 4}, {8, 4, 1}));
  CHECK(has_layout(run_op("aten::linear", {counting({0, 3}), weight}), {0, 4}, {4, 1}));
  CHECK(is_close(run_op("aten::linear", {counting({2, 3}), counting({3})}), floats({5, 14}), 0));
  CHECK(is_close(run_op("aten::linear", {counting({3}), weight, floats({1})}),
                 floats({6, 15, 24, 33}), 0));
  CHECK(run_op("aten::linear", {counting({2, 0}), counting({2, 0}), floats({1, 2})})
            .to_vector<float>() == Floats{1, 2, 1, 2});
}

TEST_CASE("matrix products name what is wrong with their arguments") {
  const Tensor matrix = counting({2, 3});
  CHECK_ERROR(call("aten::mm", {matrix, matrix}), "[2, 3] and [2, 3] cannot be multiplied");
  CHECK_ERROR(call("aten::mm", {counting({3}), matrix}), "two matrices");
  CHECK_ERROR(call("aten::addmm", {counting({1, 2, 2}), matrix, counting({3, 2})}), "cannot add");
  CHECK_ERROR(call("aten::linear", {counting({4}), matrix}), "last dimension is 3, got [4]");
  CHECK_ERROR(call("aten::linear", {matrix.to(DType::Float64), matrix}), "float64 and float32");
}

TEST_CASE("a prepared linear layer equals the operators that it absorbs, or declines") {
  const std::vector<Value> rest{random_floats({21, 37}, 0), random_floats({21}, 1)};
  const auto prepared =
      prepare_op("aten::linear", rest, {.adds_residual = true, .clamp = Clamp{0, 1}});
  for (const int64_t rows : {1, 9}) {
    const Tensor input = random_floats({1, rows, 37}, 2);
    const Tensor residual = random_floats({1, rows, 21}, 3);
    CHECK(is_close(
        run_prepared(prepared, input, residual),
        add_and_clamp(run_op("aten::linear", {input, rest[0], rest[1]}), residual, {0, 1})));
    CHECK_FALSE(run_prepared(prepared, input, counting({21})).defined());
    CHECK_FALSE(run_prepared(prepared, residual, residual).defined());
  }
  const std::vector<double> ones(21, 1);
  CHECK(prepare_op("aten::linear", rest, {.affine = ChannelAffine{ones, ones}}) == nullptr);
}

}  // namespace
}  // namespace litevm::testing
