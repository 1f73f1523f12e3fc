// What the comparisons with PyTorch cannot reach: seeds, and arguments that no compiler writes.

#include "core/budget.h"
#include "core/generator.h"
#include "tests/support/helpers.h"

namespace litevm {
namespace {

using namespace testing;

std::vector<double> draw(const std::string& name, int64_t count, DType dtype) {
  Generator generator(11);
  Context context({.generator = &generator});
  return call(context, name, {ints({count}), static_cast<int64_t>(dtype)})
      .as_tensor()
      .to_vector<double>();
}

TEST_CASE("a seed gives the numbers that torch.manual_seed gives") {
  using doctest::Approx;
  CHECK(draw("aten::rand", 3, DType::Float32)[2] == Approx(0.9856615));
  CHECK(draw("aten::rand", 2, DType::Float64)[1] == Approx(0.8852924));
  CHECK(draw("aten::randn", 3, DType::Float32)[1] == Approx(1.945929));
  CHECK(draw("aten::randn", 3, DType::Float32)[2] == Approx(-0.6995416));
  CHECK(draw("aten::randn", 19, DType::Float32)[2] == Approx(-0.3531516));
  CHECK(draw("aten::randn", 19, DType::Float32)[18] == Approx(-0.704123));
  CHECK(draw("aten::randn", 2, DType::Complex64)[1] == Approx(-0.4946506));
}

TEST_CASE("a list that is not a block of numbers makes no tensor") {
  Value deep = ints({1});
  for (int depth = 0; depth < 70; ++depth) deep = Value::list(TypeKind::Any, {deep});
  CHECK_ERROR(call("aten::tensor", {deep}), "at most 64 dimensions");
  CHECK_ERROR(call("aten::tensor", {Value::list(TypeKind::Str, {"a"})}), "ints, floats, or bools");
  CHECK_ERROR(call("aten::tensor", {Value::list(TypeKind::Any, {1, ints({1})})}),
              "expected a number");
}

TEST_CASE("a step that truncates to zero is an error") {
  CHECK_ERROR(call("aten::arange.start_step", {0, 1, 0.3, static_cast<int64_t>(DType::Int64)}),
              "step must be nonzero");
}

TEST_CASE("factories refuse quantized dtypes") {
  CHECK_ERROR(call("aten::zeros", {ints({2}), static_cast<int64_t>(DType::QUInt8)}), "quint8");
}

TEST_CASE("tolist refuses an unknown kind, and more empty lists than memory could hold") {
  CHECK_ERROR(call("prim::tolist", {floats({1}), 1, 4}), "not a kind");
  CHECK_ERROR(call("prim::tolist", {Tensor::empty({1 << 15, 1 << 15, 0}), 3, 1}), "items");
}

TEST_CASE("tolist refuses lists that would pass the memory limit together") {
  const Limits limits{.memory = 1 << 20};
  const Budget budget(limits);
  // The error gives the size of them all, so it came before any was made.
  constexpr uint64_t kInner = 128 + 128 * 128;
  const std::string bytes = std::to_string(kInner * sizeof(Value) + (kInner + 1) * kBytesOfHeader);
  CHECK_ERROR(call("prim::tolist", {Tensor::empty({128, 128, 0}), 3, 1}), "holding " + bytes);
  CHECK(call("prim::tolist", {Tensor::empty({16, 16, 0}), 3, 1}).as_list().size() == 16);
}

}  // namespace
}  // namespace litevm
