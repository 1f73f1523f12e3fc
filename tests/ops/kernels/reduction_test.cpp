#include "ops/kernels/reduction.h"

#include <cmath>

#include "tests/support/helpers.h"

namespace litevm::kernels {
namespace {

// Few and whole, so that they tie and their sums are exact.
std::vector<float> whole_numbers(int64_t count) {
  std::vector<float> values = testing::random_floats({count}, count).to_vector<float>();
  for (float& value : values) value = std::round(value * 20);
  return values;
}

void check_sums(SimdTarget target, const SumBlock& block) {
  std::vector<double> got(block.width, 1);
  std::vector<double> want = got;
  add_sums(target, block, got.data());
  for (int64_t i = 0; i < block.width; ++i) {
    for (int64_t k = 0; k < block.count; ++k)
      want[i] += block.data[i * block.spacing + k * block.step];
  }
  CHECK(got == want);
}

TEST_CASE("sums along and across rows match plain loops on every target") {
  for (const SimdTarget target : supported_simd_targets()) {
    for (const int64_t width : {2, 9, 35}) {
      for (const int64_t count : {0, 1, 7, 17, 531}) {
        const std::vector<float> values = whole_numbers(width * count);
        check_sums(target, {values.data(), width, count, count, 1});
        check_sums(target, {values.data(), width, 1, count, width});
      }
    }
  }
}

TEST_CASE("the first extreme is found, unless there is a NaN") {
  for (const SimdTarget target : supported_simd_targets()) {
    for (const int64_t count : {1, 3, 8, 17, 33, 531}) {
      std::vector<float> values = whole_numbers(count);
      const auto first = values.begin();
      CHECK(find_extreme(target, values.data(), count, true) ==
            std::max_element(first, values.end()) - first);
      CHECK(find_extreme(target, values.data(), count, false) ==
            std::min_element(first, values.end()) - first);
      for (const int64_t place : {count - 1, count / 2}) {
        values[place] = NAN;
        CHECK(find_extreme(target, values.data(), count, true) == place);
      }
    }
  }
}

}  // namespace
}  // namespace litevm::kernels
