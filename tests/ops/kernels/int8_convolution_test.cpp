#include "ops/kernels/int8_convolution.h"

#include "ops/kernels/int8_conversion.h"
#include "tests/ops/kernels/kernel_support.h"

namespace litevm::testing {
namespace {

using namespace kernels;

// With no room to spare, so that the address sanitizer sees a kernel stray.
template <class T>
std::vector<T> integers(Draw& draw, int64_t count, int64_t low, int64_t high) {
  std::vector<T> values(count);
  for (T& value : values) value = static_cast<T>(draw.between(low, high));
  return values;
}

struct Problem {
  Problem(Draw& draw, Int8FilterShape filter, int64_t widest) : shape(filter) {
    input.batch = draw.between(1, 2);
    for (const size_t i : {0, 1, 2}) {
      if (i == 0 && draw.between(0, 2) > 0) continue;
      Axis& axis = input.axes[i];
      axis = completed({.input = draw.between(1, i == 2 ? widest : 5),
                        .kernel = draw.between(1, 3),
                        .stride = draw.between(1, 2),
                        .padding = draw.between(0, 2),
                        .dilation = draw.between(1, 2)});
      if (shape.is_transposed) std::swap(axis.input, axis.output);
      shape.taps *= axis.kernel;
    }
    const int64_t channels = shape.output_channels();
    const int64_t spread = draw.between(0, 1) * 127;
    weights = integers<int8_t>(draw, channels * shape.depth(), -128, 127);
    zero_points = integers<int32_t>(draw, channels, -spread, spread);
    bytes = integers<uint8_t>(draw, input.input_pixels() * shape.groups * shape.inputs, 0, 255);
    input.data = bytes.data();
    input.zero_point = static_cast<int32_t>(draw.between(0, 255));
  }

  // The input pixel that `tap` reads for output `pixel`, or -1.
  int64_t source(int64_t pixel, int64_t tap) const {
    int64_t found = 0;
    int64_t step = 1;
    for (const Axis& axis : {input.axes[2], input.axes[1], input.axes[0]}) {
      const int64_t at = pixel % axis.output;
      int64_t from = 0;
      while (from < axis.input &&
             (shape.is_transposed ? axis.source(from, tap % axis.kernel) != at
                                  : axis.source(at, tap % axis.kernel) != from))
        ++from;
      if (from == axis.input) return -1;
      found += from * step;
      step *= axis.input;
      pixel /= axis.output;
      tap /= axis.kernel;
    }
    return found + pixel * step;
  }

  std::vector<int32_t> sums() const {
    const int64_t channels = shape.output_channels();
    std::vector<int32_t> result(input.output_pixels() * channels);
    for (int64_t pixel = 0; pixel < input.output_pixels(); ++pixel) {
      for (int64_t tap = 0; tap < shape.taps; ++tap) {
        const int64_t from = source(pixel, tap);
        for (int64_t c = 0; from >= 0 && c < channels; ++c) {
          for (int64_t i = 0; i < shape.inputs; ++i) {
            result[pixel * channels + c] +=
                (bytes[(from * shape.groups + c / shape.outputs) * shape.inputs + i] -
                 input.zero_point) *
                (weights[(c * shape.taps + tap) * shape.inputs + i] - zero_points[c]);
          }
        }
      }
    }
    return result;
  }

  void run(const Context& context, const Int8Output& output) const {
    convolve_int8(context, pack_int8_filter(context, shape, weights.data(), zero_points.data()),
                  input, output);
  }

  Int8FilterShape shape;
  Int8Input input;
  std::vector<int8_t> weights;
  std::vector<int32_t> zero_points;
  std::vector<uint8_t> bytes;
};

void check_bytes(Draw& draw, const Problem& problem) {
  const size_t channels = problem.zero_points.size();
  const auto bias = integers<int32_t>(draw, std::ssize(problem.zero_points), -5000, 5000);
  std::vector<float> scales(channels);
  // Powers of two, so that many results are exactly halfway.
  for (float& scale : scales) scale = std::ldexp(1.0F, static_cast<int>(draw.between(-11, -6)));
  const auto zero_point = static_cast<int32_t>(draw.between(0, 255));
  const int32_t low = draw.between(0, 1) == 0 ? 0 : zero_point;
  std::vector<uint8_t> expected;
  for (const int32_t sum : problem.sums()) {
    const size_t c = expected.size() % channels;
    const auto level = std::lrint(static_cast<float>(sum + bias[c]) * scales[c]) + zero_point;
    expected.push_back(static_cast<uint8_t>(std::clamp<int64_t>(level, low, 255)));
  }
  on_every_target([&](Context& context) {
    std::vector<uint8_t> actual(expected.size());
    problem.run(context, {scales.data(), actual.data(), bias.data(), zero_point, low});
    CHECK(actual == expected);
  });
}

TEST_CASE("an int8 convolution gives the bytes of a plain loop") {
  for_seeds(60, [](Draw& draw) {
    const Int8FilterShape shape{draw.between(1, 2), draw.between(1, 40), draw.between(1, 20), 1,
                                draw.between(0, 3) == 0};
    check_bytes(draw, Problem(draw, shape, 12));
  });
}

TEST_CASE("an int8 depthwise convolution gives the bytes of a plain loop") {
  for_seeds(60, [](Draw& draw) { check_bytes(draw, Problem(draw, {draw.between(2, 50)}, 100)); });
}

TEST_CASE("an int8 product keeps sums that would saturate sixteen bits") {
  constexpr int64_t kInputs = 4099;
  constexpr int64_t kOutputs = 37;
  constexpr int64_t kRows = 9;
  const std::vector<uint8_t> bytes(kRows * kInputs, 255);
  const std::vector<int8_t> weights(kOutputs * kInputs, -128);
  const std::vector<float> ones(kOutputs, 1);
  const std::vector<float> zeros(kOutputs, 0);
  for (const int32_t zero_point : {0, 127}) {
    const std::vector<int32_t> zero_points(kOutputs, zero_point);
    const auto sum = static_cast<float>(kInputs * 255 * (-128 - zero_point));
    on_every_target([&](Context& context) {
      std::vector<float> actual(kRows * kOutputs);
      convolve_int8(
          context,
          pack_int8_filter(context, {1, kOutputs, kInputs}, weights.data(), zero_points.data()),
          {.data = bytes.data(), .batch = kRows},
          {.scales = ones.data(), .reals = actual.data(), .real_bias = zeros.data()});
      CHECK(actual == std::vector<float>(actual.size(), sum));
    });
  }
}

TEST_CASE("quantizing rounds halves to even and saturates") {
  const std::vector<float> reals{0.25F, 0.75F,     -0.25F,     -1.25F, 0.24999999F, 1e9F, -1e9F,
                                 kNaN,  kInfinity, -kInfinity, 3};
  const std::vector<int8_t> levels{-3, -1, -3, -5, -3, 127, -128, 127, 127, -128, 3};
  const ByteEncoding encoding{0.5F, -3, true};
  for (const SimdTarget target : supported_simd_targets()) {
    for (const int64_t count : {3, 11}) {
      std::vector<uint8_t> bytes(count);
      std::vector<float> back(count);
      quantize_bytes(target, reals.data(), count, encoding, bytes.data());
      dequantize_bytes(target, bytes.data(), count, encoding, back.data());
      for (int64_t i = 0; i < count; ++i) {
        CHECK(static_cast<int8_t>(bytes[i]) == levels[i]);
        CHECK(back[i] == static_cast<float>(levels[i] + 3) / 2);
      }
    }
  }
}

}  // namespace
}  // namespace litevm::testing
