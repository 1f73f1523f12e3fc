// Views, copies and dropout. Expected strides are those of PyTorch 2.10.

#include <algorithm>

#include "core/layout.h"
#include "tests/support/helpers.h"

namespace litevm {
namespace {

using namespace testing;
using Floats = std::vector<float>;

TEST_CASE("sizes are read from either end") {
  const Tensor tensor = counting({2, 3});
  CHECK(call("aten::dim", {tensor}).as_int() == 2);
  CHECK(call("aten::numel", {tensor}).as_int() == 6);
  CHECK(call("aten::size", {tensor}).repr() == "[2, 3]");
  CHECK(call("aten::size.int", {tensor, -1}).as_int() == 3);
  CHECK_ERROR(call("aten::size.int", {counting({}), 0}), "tensor has no dimensions");
}

TEST_CASE("reshape gives a view where the strides allow one, and otherwise a copy") {
  const Tensor base = counting({4, 2, 3});
  const Tensor moved = base.view_with({2, 3, 4}, {3, 1, 6}, 0);
  const Tensor view = call("aten::reshape", {moved, ints({-1, 1, 2, 2})}).as_tensor();
  CHECK(view.raw_data() == base.raw_data());
  CHECK(view.shape() == IntSpan{6, 1, 2, 2});
  CHECK(view.strides() == IntSpan{1, 24, 12, 6});

  const Tensor copy = call("aten::reshape", {moved, ints({2, 12})}).as_tensor();
  CHECK(copy.raw_data() != base.raw_data());
  CHECK(copy.to_vector<float>() == moved.to_vector<float>());
  CHECK_ERROR(call("aten::view", {moved, ints({2, 12})}), "Use .reshape(...) instead");
}

TEST_CASE("a shape that cannot hold the elements is refused") {
  const Tensor six = counting({6});
  CHECK_ERROR(call("aten::view", {six, ints({4, -1})}), "'[4, -1]' is invalid for input of size 6");
  CHECK_ERROR(call("aten::view", {six, ints({-1, -1})}), "only one dimension");
  CHECK_ERROR(call("aten::view", {six, ints({-2, -3})}), "invalid shape dimension -2");
  CHECK_ERROR(call("aten::view", {six, ints({1LL << 62, 4})}), "too many elements");
  CHECK_ERROR(call("aten::view", {counting({0}), ints({0, -1})}), "ambiguous");
}

TEST_CASE("flatten merges a range of dimensions, also of a relaid tensor") {
  const Tensor relaid =
      empty_channels_last(Context(), {2, 3, 4, 5}, DType::Float32, MemoryFormat::Contiguous);
  const Tensor flat = call("aten::flatten.using_ints", {relaid, 1, -2}).as_tensor();
  CHECK(flat.shape() == IntSpan{2, 12, 5});
  CHECK(flat.raw_data() == relaid.raw_data());
  CHECK(call("aten::flatten.using_ints", {counting({})}).as_tensor().shape() == IntSpan{1});
  CHECK_ERROR(call("aten::flatten.using_ints", {flat, 2, 1}), "cannot come after");
}

TEST_CASE("transpose and select share their input's storage") {
  const Tensor matrix = counting({2, 3});
  const Tensor row = call("aten::select.int", {call("aten::t", {matrix}), 0, -1}).as_tensor();
  CHECK(row.data<float>() == matrix.data<float>() + 2);
  CHECK(row.to_vector<float>() == Floats{2, 5});
  CHECK(call("aten::transpose.int", {counting({}), 0, -1}).as_tensor().rank() == 0);
  CHECK_ERROR(call("aten::select.int", {matrix, 1, 3}), "index 3 out of range");
  CHECK_ERROR(call("aten::t", {counting({1, 1, 1})}), "self is 3D");
}

TEST_CASE("contiguous copies only when it must, and clone always does") {
  const Tensor matrix = counting({2, 3});
  const Value transposed = call("aten::t", {matrix});
  CHECK(call("aten::contiguous", {matrix}).as_tensor().is(matrix));
  CHECK(call("aten::contiguous", {transposed}).as_tensor().strides() == IntSpan{2, 1});
  const Tensor copy = call("aten::clone", {transposed}).as_tensor();
  CHECK(copy.raw_data() != matrix.raw_data());
  CHECK(copy.strides() == IntSpan{1, 3});
}

TEST_CASE("dropout returns its input unless it is training") {
  const Tensor ones = floats(Floats(4000, 1));
  CHECK(call("aten::dropout", {ones, 0.75, false}).as_tensor().is(ones));
  CHECK_ERROR(call("aten::dropout", {ones, 1.5, false}), "between 0 and 1, but got 1.5");
  CHECK(call("aten::dropout", {ones, 1.0, true}).as_tensor().to_vector<float>() == Floats(4000, 0));

  call("aten::dropout_", {ones, 0.75, true});
  const Floats dropped = ones.to_vector<float>();
  const auto kept = std::count(dropped.begin(), dropped.end(), 4.0F);
  CHECK(kept + std::count(dropped.begin(), dropped.end(), 0.0F) == 4000);
  CHECK(std::abs(kept - 1000) < 140);  // Five standard deviations.
}

}  // namespace
}  // namespace litevm
