#include "ops/kernels/normalization.h"

#include "tests/ops/kernels/kernel_support.h"

namespace litevm::testing {
namespace {

// Rows of random floats times `spread`, plus `offset`.
void check_layer_norm(Draw& draw, int64_t length, float spread, float offset, double tolerance) {
  constexpr double kEps = 1e-60;
  const int64_t rows = draw.between(1, 9);
  const bool centres = draw.between(0, 2) > 0;
  std::vector<float> input = draw.floats(rows * length);
  for (float& x : input) x = x * spread + offset;
  const std::vector<float> weight = draw.floats(length);
  const std::vector<float> bias = draw.floats(length);
  std::vector<double> expected;
  for (int64_t first = 0; first < rows * length; first += length) {
    double mean = 0;
    double square = 0;
    for (int64_t i = 0; centres && i < length; ++i) mean += input[first + i];
    mean /= static_cast<double>(length);
    for (int64_t i = 0; i < length; ++i) square += std::pow(input[first + i] - mean, 2);
    const double deviation = std::sqrt(square / static_cast<double>(length) + kEps);
    for (int64_t i = 0; i < length; ++i)
      expected.push_back((input[first + i] - mean) / deviation * weight[i] + bias[i]);
  }
  on_every_target([&](Context& context) {
    std::vector<float> values = input;
    kernels::layer_norm<float>(context, {values.data(), rows, length, weight.data(), bias.data(),
                                         kEps, values.data(), centres});
    CHECK(relative_error(values, expected) < tolerance);
  });
}

TEST_CASE("layer norm keeps its precision for rows that are long, offset, constant, huge or tiny") {
  for_seeds(20, [](Draw& draw) {
    const int64_t length = draw.between(5, draw.between(0, 3) == 0 ? 5000 : 90);
    check_layer_norm(draw, length, 1, 0, 1e-6);
    check_layer_norm(draw, length, 1, 100, 3e-5);
    check_layer_norm(draw, length, 0, 0.3F, 1e-6);
    check_layer_norm(draw, length, 1e25F, 0, 1e-6);
    check_layer_norm(draw, length, 1e-25F, 0, 1e-6);
  });
}

}  // namespace
}  // namespace litevm::testing
