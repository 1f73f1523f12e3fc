// What indexing and views promise beyond agreeing with PyTorch.

#include <limits>

#include "core/layout.h"
#include "tests/support/helpers.h"

namespace litevm {
namespace {

using namespace testing;
using Floats = std::vector<float>;
using Longs = std::vector<int64_t>;

constexpr int64_t kMost = std::numeric_limits<int64_t>::max();
constexpr int64_t kLeast = std::numeric_limits<int64_t>::min();

Tensor longs(const Longs& values) {
  return Tensor::from_values(values, {std::ssize(values)});
}

Value tensors(std::vector<Value> items) {
  return Value::list(TypeKind::Tensor, std::move(items));
}

TEST_CASE("a bad index is found before anything is written") {
  for (const int64_t bad : {int64_t{3}, int64_t{-4}, kMost, kLeast}) {
    CAPTURE(bad);
    const Tensor target = counting({3});
    const Tensor index = longs({0, bad});
    const Tensor values = floats({7, 8});
    CHECK_ERROR(call("aten::index_put_", {target, tensors({index}), values}), "out of bounds");
    CHECK_ERROR(call("aten::scatter_.src", {target, 0, index, values}), "out of bounds");
    CHECK_ERROR(call("aten::scatter_add_", {target, 0, index, values}), "out of bounds");
    CHECK(target.to_vector<float>() == Floats{0, 1, 2});
  }
}

TEST_CASE("a write that lands on the indices does not redirect later writes") {
  const Tensor target = longs({2, 0, 1});
  const Tensor index = target.view_with({2}, {2}, 0);
  call("aten::scatter_.src", {target, 0, index, longs({1000000, 5})});
  CHECK(target.to_vector<int64_t>() == Longs{2, 5, 1000000});
}

TEST_CASE("extreme arguments of views and copies do not overflow") {
  const Tensor matrix = counting({2, 3});
  const auto elements = [](const Value& result) { return result.as_tensor().to_vector<float>(); };
  CHECK(elements(call("aten::slice.Tensor", {matrix, 0, kLeast, kMost, kMost})) == Floats{0, 1, 2});
  CHECK(elements(call("aten::diagonal", {matrix, kLeast})).empty());
  CHECK(elements(call("aten::tril", {matrix, kMost})) == Floats{0, 1, 2, 3, 4, 5});
  CHECK(elements(call("aten::triu", {matrix, kLeast})) == Floats{0, 1, 2, 3, 4, 5});
  // -2^63 is 1 modulo 3.
  CHECK(elements(call("aten::roll", {counting({3}), ints({kLeast})})) == Floats{2, 0, 1});
  CHECK(call("aten::split.Tensor", {matrix, kMost}).as_list().size() == 1);
  CHECK_ERROR(call("aten::split_with_sizes", {matrix, ints({kMost, kMost, 4})}), "do not fit");
  CHECK_ERROR(call("aten::repeat", {matrix, ints({kMost, 1})}), "overflows");
}

TEST_CASE("a tensor that costs nothing cannot be split into endless pieces") {
  CHECK_ERROR(call("aten::unbind.int", {Tensor::empty({PTRDIFF_MAX, 0})}), "at most");
  CHECK_ERROR(call("aten::chunk", {Tensor::empty({0}), kMost}), "at most");
}

TEST_CASE("growing a tensor keeps its elements and zeroes the new ones") {
  const Tensor tensor = floats({1, 2});
  call("aten::resize_", {tensor, ints({2, 2})});
  CHECK(tensor.to_vector<float>() == Floats{1, 2, 0, 0});
}

TEST_CASE("a device other than the CPU is refused by name") {
  CHECK_ERROR(call("aten::to.prim_Device", {counting({1}), Value::device("cuda:1")}), "cuda:1");
  CHECK_ERROR(call("aten::cuda", {counting({1})}), "got cuda");
}

TEST_CASE("cat keeps a relaid input relaid, and a view settles it") {
  Context context;
  const Tensor image =
      empty_channels_last(context, {1, 2, 1, 2}, DType::Float32, MemoryFormat::Contiguous);
  call("aten::copy_", {image, counting({1, 2, 1, 2})});
  const Tensor joined =
      call("aten::cat", {tensors({image, counting({1, 1, 1, 2})}), 1}).as_tensor();
  CHECK(is_relaid(image));
  CHECK(is_relaid(joined));
  CHECK(joined.to_vector<float>() == Floats{0, 1, 2, 3, 0, 1});
  CHECK(call("aten::stride", {joined}).repr() == "[6, 2, 2, 1]");

  CHECK(call("aten::alias", {joined}).as_tensor().is_contiguous());
  CHECK_FALSE(is_relaid(joined));
}

TEST_CASE("a write to an endless expanded row stops at the deadline") {
  const Tensor row = floats({0}).view_with({1, PTRDIFF_MAX}, {0, 0}, 0);
  Context context({.deadline = std::chrono::steady_clock::now() + std::chrono::milliseconds(20)});
  CHECK_ERROR(call(context, "aten::index_fill_.int_Scalar", {row, 0, longs({0}), 1}),
              "the time limit");
}

TEST_CASE("a write to a long row reaches each element once") {
  constexpr int64_t kLength = (1 << 20) + 3;
  const Tensor row = counting({1, kLength});
  call("aten::index_add_", {row, 0, longs({0}), counting({1, kLength})});
  Floats doubled(kLength);
  for (size_t i = 0; i < doubled.size(); ++i) doubled[i] = static_cast<float>(2 * i);
  CHECK(row.to_vector<float>() == doubled);
}

}  // namespace
}  // namespace litevm
