#include "ops/kernels/softmax.h"

#include "tests/ops/kernels/kernel_support.h"

namespace litevm::testing {
namespace {

void check_softmax(const std::vector<float>& input, int64_t length, int64_t inner) {
  const int64_t outer = std::ssize(input) / length / inner;
  std::vector<double> expected(input.size());
  for (int64_t line = 0; line < outer * inner; ++line) {
    const auto at = [&](int64_t i) { return (line / inner * length + i) * inner + line % inner; };
    double sum = 0;
    for (int64_t i = 0; i < length; ++i) sum += expected[at(i)] = std::exp(double{input[at(i)]});
    for (int64_t i = 0; i < length; ++i) expected[at(i)] /= sum;
  }
  on_every_target([&](Context& context) {
    std::vector<float> result(input.size());
    kernels::softmax(context, input.data(), outer, length, inner, false, result.data());
    CHECK(relative_error(result, expected) < 1e-6);
    std::vector<float> in_place = input;
    kernels::softmax(context, in_place.data(), outer, length, inner, false, in_place.data());
    CHECK(relative_error(in_place, expected) < 1e-6);
  });
}

TEST_CASE("softmax matches a plain loop along rows and across them") {
  for_seeds(60, [](Draw& draw) {
    const int64_t length = draw.between(1, 70);
    const int64_t inner = draw.between(0, 1) == 1 ? 1 : draw.between(2, 37);
    std::vector<float> input = draw.floats(draw.between(1, 20) * length * inner);
    const auto scale = static_cast<float>(draw.between(1, 200));
    for (float& value : input) value *= scale;
    check_softmax(input, length, inner);
  });
}

TEST_CASE("softmax gives a masked item zero, and NaN to a line that has a NaN or is all masked") {
  const std::vector<float> input{1, -kInfinity, 2, -kInfinity, -kInfinity, -kInfinity, 1, 2, kNaN};
  check_softmax(input, 3, 1);
  check_softmax(input, 3, 3);
}

TEST_CASE("softmax sums a long row, splits many columns, and reaches the subnormal floats") {
  Draw draw(0);
  check_softmax(draw.floats(3001), 3001, 1);
  check_softmax(draw.floats(int64_t{2} * 70 * 133), 70, 133);
  on_every_target([](Context& context) {
    std::vector<float> values{0, -95};
    kernels::softmax_row(context.simd(), values.data(), 2);
    CHECK(std::fabs(values[1] / std::exp(-95.0) - 1) < 1e-3);
  });
}

}  // namespace
}  // namespace litevm::testing
