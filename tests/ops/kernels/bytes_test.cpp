#include "ops/kernels/bytes.h"

#include "tests/ops/kernels/kernel_support.h"

namespace litevm::testing {
namespace {

using namespace kernels;

std::vector<uint8_t> random_bytes(Draw& draw, int64_t count) {
  std::vector<uint8_t> bytes(count);
  for (uint8_t& byte : bytes) byte = static_cast<uint8_t>(draw.between(0, 255));
  return bytes;
}

int32_t random_level(Draw& draw) {
  return static_cast<int32_t>(draw.between(0, 255));
}

ByteOutput random_output(Draw& draw) {
  const int32_t zero = random_level(draw);
  return {draw.between(0, 1) == 0 ? 0 : 128, zero, draw.between(0, 1) == 0 ? 0 : zero};
}

uint8_t stored(int64_t steps, const ByteOutput& output) {
  return static_cast<uint8_t>(std::clamp<int64_t>(steps + output.zero, output.low, 255) ^
                              output.flip);
}

TEST_CASE("a fixed-point sum of bytes rounds as it is told to") {
  for_seeds(30, [](Draw& draw) {
    BytePair pair{.kind = BytePair::Kind::FixedSum,
                  .zeros = {random_level(draw), random_level(draw)},
                  .output = random_output(draw),
                  .shift = static_cast<int>(draw.between(14, 24)),
                  .rounds_halves_up = draw.between(0, 1) == 0};
    // Coarse multipliers give many results that are exactly halfway.
    const int64_t unit = draw.between(0, 1) == 0 ? 1 : 1 << 20;
    for (int32_t& multiplier : pair.multipliers)
      multiplier = static_cast<int32_t>(draw.between(1, (1 << 22) / unit) * unit);
    const int64_t count = draw.between(1, 200);
    const auto a = random_bytes(draw, count);
    const auto b = random_bytes(draw, count);
    std::vector<uint8_t> expected;
    for (int64_t i = 0; i < count; ++i) {
      const int32_t sum = ((a[i] ^ pair.output.flip) - pair.zeros[0]) * pair.multipliers[0] +
                          ((b[i] ^ pair.output.flip) - pair.zeros[1]) * pair.multipliers[1];
      const double steps = std::ldexp(sum, -pair.shift);
      const double rounded = pair.rounds_halves_up ? std::floor(steps + 0.5) : std::round(steps);
      expected.push_back(stored(static_cast<int64_t>(rounded), pair.output));
    }
    for (const SimdTarget target : supported_simd_targets()) {
      std::vector<uint8_t> actual = a;
      combine_bytes(target, pair, actual.data(), b.data(), count, actual.data());
      CHECK(actual == expected);
    }
  });
}

TEST_CASE("pooling bytes gives the results of a plain loop for each repeat of a window") {
  for_seeds(40, [](Draw& draw) {
    const int64_t channels = draw.between(1, 12) * draw.between(1, 12);
    const int64_t height = draw.between(1, 3);
    const int64_t width = draw.between(1, 3);
    const int64_t repeats = draw.between(1, 9);
    const int64_t line = (2 * (repeats - 1) + width) * channels;
    const auto bytes = random_bytes(draw, height * line);
    const ByteWindow window{
        bytes.data(), {1, height, width}, {0, line, channels}, repeats, 2 * channels};
    const ByteAverage average{-100, 0.25F, 1, random_output(draw)};
    const int32_t flip = average.output.flip;
    std::vector<uint8_t> maxima;
    std::vector<uint8_t> averages;
    for (int64_t i = 0; i < repeats * channels; ++i) {
      int32_t most = 0;
      int32_t sum = average.bias;
      for (int64_t tap = 0; tap < height * width; ++tap) {
        const int64_t pixel = i / channels * 2 + tap % width;
        const int32_t level = bytes[tap / width * line + pixel * channels + i % channels] ^ flip;
        most = std::max(most, level);
        sum += level;
      }
      maxima.push_back(static_cast<uint8_t>(most ^ flip));
      averages.push_back(stored(std::lrint(sum * 0.25 + 1), average.output));
    }
    for (const SimdTarget target : supported_simd_targets()) {
      std::vector<uint8_t> actual(maxima.size());
      max_of_bytes(target, window, channels, flip, actual.data());
      CHECK(actual == maxima);
      average_of_bytes(target, window, channels, average, actual.data());
      CHECK(actual == averages);
    }
  });
}

}  // namespace
}  // namespace litevm::testing
