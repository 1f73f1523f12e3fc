#include "ops/kernels/transpose.h"

#include "tests/ops/kernels/kernel_support.h"

namespace litevm::testing {
namespace {

TEST_CASE("transposition moves every element, whatever the tails") {
  for_seeds(60, [](Draw& draw) {
    const int64_t batch = draw.between(1, 3);
    const int64_t rows = draw.between(1, 70);
    const int64_t columns = draw.between(1, 150);
    const std::vector<float> input = draw.floats(batch * rows * columns);
    std::vector<float> expected;
    for (int64_t line = 0; line < batch * columns; ++line) {
      for (int64_t row = 0; row < rows; ++row)
        expected.push_back(input[(line / columns * rows + row) * columns + line % columns]);
    }
    on_every_target([&](Context& context) {
      std::vector<float> result(input.size());
      kernels::transpose(context, input.data(), batch, rows, columns, result.data());
      CHECK(relative_error(result, expected) == 0);
    });
  });
}

}  // namespace
}  // namespace litevm::testing
