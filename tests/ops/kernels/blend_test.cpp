#include "ops/kernels/blend.h"

#include "tests/ops/kernels/kernel_support.h"

namespace litevm::testing {
namespace {

TEST_CASE("a blended line is the weighted sum of its taps, whatever the tail") {
  for_seeds(40, [](Draw& draw) {
    const int64_t length = draw.between(1, 70);
    const int64_t count = draw.between(0, 5);
    const std::vector<float> lines = draw.floats(7 * length);
    const std::vector<float> weights = draw.floats(count);
    std::vector<int64_t> indices;
    std::vector<double> expected(length);
    for (const double weight : weights) {
      indices.push_back(draw.between(0, 6));
      for (int64_t i = 0; i < length; ++i)
        expected[i] += weight * lines[indices.back() * length + i];
    }
    on_every_target([&](Context& context) {
      std::vector<float> result(length, kNaN);
      kernels::line_blender(context.simd())(lines.data(), length, indices.data(), weights.data(),
                                            count, result.data());
      CHECK(relative_error(result, expected) <= 1e-6);
    });
  });
}

}  // namespace
}  // namespace litevm::testing
