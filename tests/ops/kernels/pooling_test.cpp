#include "ops/kernels/pooling.h"

#include "tests/ops/kernels/kernel_support.h"

namespace litevm::testing {
namespace {

using namespace kernels;

// `reduce` is given one channel's pixels as at(y, x), and an output position.
template <class Reduce>
void check_pool(const Pooling& pooling, const Windows& windows, int64_t channels,
                const std::vector<float>& input, double tolerance, const Reduce& reduce) {
  std::vector<double> expected;
  for (int64_t pixel = 0; pixel < windows.output_pixels(); ++pixel) {
    const int64_t row = pixel / windows.x.output;
    const int64_t top = row / windows.y.output * windows.y.input;
    for (int64_t c = 0; c < channels; ++c) {
      const auto at = [&](int64_t y, int64_t x) {
        return input[((top + y) * windows.x.input + x) * channels + c];
      };
      expected.push_back(reduce(at, row % windows.y.output, pixel % windows.x.output));
    }
  }
  on_every_target([&](Context& context) {
    std::vector<float> result(expected.size());
    pool(context, windows, pooling, channels, input.data(), result.data());
    CHECK(relative_error(result, expected) <= tolerance);
  });
}

TEST_CASE("max pooling matches a plain loop, and a NaN wins its windows") {
  for_seeds(60, [](Draw& draw) {
    const auto axis = [&] {
      const int64_t kernel = draw.between(1, 4);
      return completed({draw.between(1, 19), 0, kernel, draw.between(1, 3),
                        draw.between(0, kernel / 2), draw.between(1, 3)});
    };
    const Windows windows{draw.between(1, 2), axis(), axis()};
    const int64_t channels = draw.between(1, 90);
    std::vector<float> input = draw.floats(windows.input_pixels() * channels);
    input[draw.between(0, std::ssize(input) - 1)] = kNaN;
    check_pool({Pooling::Kind::Maximum}, windows, channels, input, 0,
               [&](auto at, int64_t row, int64_t column) {
                 float best = -kInfinity;
                 for (int64_t ky = 0; ky < windows.y.kernel; ++ky) {
                   for (int64_t kx = 0; kx < windows.x.kernel; ++kx) {
                     const int64_t y = windows.y.source(row, ky);
                     const int64_t x = windows.x.source(column, kx);
                     if (!windows.y.contains(y) || !windows.x.contains(x)) continue;
                     if (at(y, x) > best || std::isnan(at(y, x))) best = at(y, x);
                   }
                 }
                 return best;
               });
  });
}

TEST_CASE("average pooling divides by the window, with or without its padding") {
  for_seeds(40, [](Draw& draw) {
    const auto axis = [&] {
      const int64_t kernel = draw.between(1, 5);
      return completed(
          {draw.between(1, 19), 0, kernel, draw.between(1, 3), draw.between(0, kernel / 2)});
    };
    const Windows windows{draw.between(1, 2), axis(), axis()};
    const int64_t channels = draw.between(1, 90);
    const Pooling pooling{Pooling::Kind::Average, draw.between(0, 1) == 1};
    const auto mean = [&](auto at, int64_t row, int64_t column) {
      double sum = 0;
      double count = 0;
      for (int64_t ky = 0; ky < windows.y.kernel; ++ky) {
        for (int64_t kx = 0; kx < windows.x.kernel; ++kx) {
          const int64_t y = windows.y.source(row, ky);
          const int64_t x = windows.x.source(column, kx);
          const bool is_inside = windows.y.contains(y) && windows.x.contains(x);
          sum += is_inside ? at(y, x) : 0;
          count += is_inside || pooling.counts_padding ? 1 : 0;
        }
      }
      return sum / count;
    };
    check_pool(pooling, windows, channels, draw.floats(windows.input_pixels() * channels), 1e-6,
               mean);
  });
}

TEST_CASE("a global average is right for one, two and three levels of partial sums") {
  Draw draw(0);
  for (const int64_t side : {1, 8, 9, 64, 67}) {
    const Windows windows{2, {.input = side}, {.input = side}};
    const int64_t channels = 79;
    const auto mean = [&](auto at, int64_t, int64_t) {
      double sum = 0;
      for (int64_t pixel = 0; pixel < side * side; ++pixel) sum += at(pixel / side, pixel % side);
      return sum / static_cast<double>(side * side);
    };
    check_pool({Pooling::Kind::AdaptiveAverage}, windows, channels,
               draw.floats(windows.input_pixels() * channels), 1e-6, mean);
  }
}

TEST_CASE("adaptive average pooling matches a plain loop") {
  for_seeds(40, [](Draw& draw) {
    const Windows windows{draw.between(1, 2),
                          {draw.between(1, 9), draw.between(1, 5)},
                          {draw.between(1, 600), draw.between(1, 3)}};
    const int64_t channels = draw.between(1, 90);
    const std::vector<float> input = draw.floats(windows.input_pixels() * channels);
    const auto mean = [&](auto at, int64_t row, int64_t column) {
      const auto& [batch, down, across] = windows;
      double sum = 0;
      double count = 0;
      for (int64_t y = row * down.input / down.output; y * down.output < (row + 1) * down.input;
           ++y) {
        for (int64_t x = column * across.input / across.output;
             x * across.output < (column + 1) * across.input; ++x, ++count)
          sum += at(y, x);
      }
      return sum / count;
    };
    check_pool({Pooling::Kind::AdaptiveAverage}, windows, channels, input, 1e-6, mean);
  });
}

}  // namespace
}  // namespace litevm::testing
