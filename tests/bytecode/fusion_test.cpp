#include "tests/support/assembled.h"

using namespace litevm;
using namespace litevm::testing;

using Floats = std::vector<float>;

namespace {

// $0 swaps two channels. With $1 to $4, batch norm gives 2x + 1 and 3x - 3.
std::vector<Value> weights() {
  return {floats({0, 1, 1, 0}, {2, 2, 1, 1}), floats({4, 3}), floats({1, 0}), floats({0, 1}),
          floats({4, 1})};
}

Tensor image() {
  return floats({1, -2, -3, 4}, {1, 2, 1, 2});
}

constexpr auto kBlock = R"(
  method forward(x, skip)
    a = aten::conv2d x, $0
    rank = aten::dim a
    wrong = aten::ne.int rank, 4
    jump_unless wrong -> fine
    raise 'expected 4D input', None
  fine:
    b = aten::batch_norm a, $1, $2, $3, $4, False, 0.1, 0.0, True
    c = aten::add_.Tensor b, skip
    d = aten::relu_ c
    return d)";

}  // namespace

TEST_CASE("a convolution absorbs batch norm, a residual and an activation across a rank check") {
  CHECK(Assembled(true, kBlock, {}, weights())
            .count("aten::conv2d + aten::batch_norm + aten::add_ + aten::relu_") == 1);
  for (const bool optimize : kOptimizerOffAndOn) {
    CAPTURE(optimize);
    Assembled model(optimize, kBlock, {}, weights());
    // Swapped: -3 4 1 -2. Normalised: -5 9 0 -9.
    const Value result = model.forward({image(), floats({6, 1, 1, 1}, {1, 2, 1, 2})});
    CHECK(values_of(result) == Floats{1, 10, 1, 0});
    CHECK(result.as_tensor().strides() == IntSpan({4, 2, 2, 1}));
    CHECK(values_of(model.forward({image(), floats({6, 10}, {2, 1, 1})})) == Floats{1, 15, 10, 1});
  }
}

TEST_CASE("an error inside a fused chain comes from the operator that the author wrote") {
  for (const bool optimize : kOptimizerOffAndOn) {
    Assembled model(optimize, kBlock, {}, weights());
    CHECK_ERROR(model.forward({image(), floats({1, 2, 3})}),
                "aten::add_: The size of tensor a (2)");
    CHECK_ERROR(model.forward({counting({2, 1, 2}), image()}), "expected 4D input");
    CHECK_ERROR(model.forward({counting({1, 3, 1, 2}), image()}), "aten::conv2d: ");
  }
}

TEST_CASE("a result that is read later is not fused away") {
  Assembled model(true, R"(
    method forward(x)
      a = aten::conv2d x, $0
      b = aten::relu a
      both = make_tuple a, b
      return both)",
                  {}, weights());
  const Value result = model.forward({image()});
  CHECK(values_of(result.as_tuple()[0]) == Floats{-3, 4, 1, -2});
  CHECK(values_of(result.as_tuple()[1]) == Floats{0, 4, 1, 0});
}

TEST_CASE("adding a convolution into the caller's tensor really changes that tensor") {
  Assembled model(true, R"(
    method forward(x, total)
      a = aten::conv2d x, $0
      b = aten::add_.Tensor total, a
      return None)",
                  {}, weights());
  const Tensor total = floats({1, 1, 1, 1}, {1, 2, 1, 2});
  model.forward({image(), total});
  CHECK(values_of(total) == Floats{-2, 5, 2, -1});
}

TEST_CASE("a convolution's result can be viewed and written as if it were contiguous") {
  Assembled model(true, R"(
    method forward(x, sink)
      a = aten::conv2d x, $0
      flat = aten::view a, [-1]
      second = aten::select.int flat, 0, 1
      changed = aten::add_.Scalar second, 100
      b = aten::conv2d a, $0
      same = aten::append.t sink, b
      return flat)",
                  {}, weights());
  const Value sink = Value::list(TypeKind::Tensor);
  CHECK(values_of(model.forward({image(), sink})) == Floats{-3, 104, 1, -2});
  CHECK(values_of(sink.as_list()[0]) == Floats{1, -2, -3, 104});
  CHECK(sink.as_list()[0].as_tensor().is_contiguous());
}

TEST_CASE("a weight that a method writes is not packed") {
  Assembled model(true, R"(
    method forward(x)
      grown = aten::mul_.Scalar $0, 2
      a = aten::conv2d x, $0
      return a)",
                  {}, weights());
  CHECK(values_of(model.forward({image()})) == Floats{-6, 8, 2, -4});
  CHECK(values_of(model.forward({image()})) == Floats{-12, 16, 4, -8});
}

TEST_CASE("a layer that is used twice is prepared once, and apart from its variants") {
  const auto source = R"(
    method forward(x)
      a = aten::conv2d x, $0, None, [1, 1]
      b = aten::conv2d a, $0, None, [1, 1]
      c = aten::conv2d b, $0, None, [1, 2]
      d = aten::conv2d c, $0, $1, [1, 1]
      e = aten::conv2d d, $0, None, [1, 1]
      f = aten::relu e
      return f)";
  CHECK(compile(assemble_top(source, {}, weights()), {}, {}).unit.prepared.size() == 4);
  // The first pixel, 1 -3, is swapped three times, then swapped and shifted to 5 0, then swapped.
  CHECK(values_of(Assembled(true, source, {}, weights()).forward({image()})) == Floats{0, 5});
}

TEST_CASE("a register keeps its older value on a path that leaves a chain before the last step") {
  Assembled model(true, R"(
    method forward(x)
      b = aten::neg x
      a = aten::conv2d x, $0
      rank = aten::dim a
      batched = aten::eq.int rank, 4
      jump_unless batched -> done
      b = aten::relu a
    done:
      return b)",
                  {}, weights());
  CHECK(values_of(model.forward({floats({1, 2}, {2, 1, 1})})) == Floats{-1, -2});
}

TEST_CASE("a smooth activation and an idle dropout come between a layer and its residual") {
  constexpr auto kCode = R"(
    method forward(x)
      a = aten::conv2d x, $0
      b = aten::leaky_relu a, 0.5
      c = aten::dropout b, 0.5, False
      d = aten::add.Tensor x, c
      e = aten::hardswish d
      return e)";
  const Assembled fused(true, kCode, {}, weights());
  CHECK(fused.count("aten::conv2d + aten::leaky_relu + aten::dropout + aten::add") == 1);
  CHECK(fused.count("+ aten::hardswish") == 0);
  for (const bool optimize : kOptimizerOffAndOn) {
    // Swapped: -12 4 2 -2. Leaked: -6 4 2 -1. Added: -4 2 -10 3.
    const Value result =
        Assembled(optimize, kCode, {}, weights()).forward({floats({2, -2, -12, 4}, {1, 2, 1, 2})});
    const Floats values = values_of(result);
    const Floats expected{0, 5.0F / 3, 0, 3};
    for (size_t i = 0; i < expected.size(); ++i) CHECK(values[i] == doctest::Approx(expected[i]));
  }
}

TEST_CASE("an inverted bottleneck is streamed, unless its middle is read again") {
  const auto code = [](const char* result) {
    return text(R"(
      method forward(x)
        a = aten::conv2d x, $0
        b = aten::conv2d a, $1, None, [1, 1], [0, 0], [1, 1], 2
        c = aten::conv2d b, $0
        d = aten::add.Tensor c, x
        e = aten::add.Tensor d, {}
        return e)",
                result);
  };
  const auto constants = []() -> std::vector<Value> {
    return {floats({0, 1, 1, 0}, {2, 2, 1, 1}), floats({2, 3}, {2, 1, 1, 1})};
  };
  constexpr auto kWhole = "aten::conv2d + aten::conv2d + aten::conv2d + aten::add";
  CHECK(Assembled(true, code("b"), {}, constants()).count(kWhole) == 0);
  Assembled model(true, code("x"), {}, constants());
  CHECK(model.count(kWhole) == 1);
  // The first size is too small to stream. Each channel comes back times 3 or 2, plus twice itself.
  for (const int64_t size : {4, 256}) {
    Floats expected = counting({1, 2, size, size}).to_vector<float>();
    for (int64_t i = 0; i < 2 * size * size; ++i) expected[i] *= i < size * size ? 5 : 4;
    CHECK(values_of(model.forward({counting({1, 2, size, size})})) == expected);
  }
  CHECK_ERROR(model.forward({counting({1, 3, 256, 256})}), "aten::conv2d: ");
}
