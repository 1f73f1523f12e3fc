#include "ops/kernels/int4_product.h"
#include "ops/kernels/int8_tokens.h"
#include "tests/ops/kernels/kernel_support.h"

namespace litevm::testing {
namespace {

using namespace kernels;

// Tokens that are quantized without loss: whole steps of a power of two, which span all 256.
struct Problem {
  Problem(Draw& draw, int64_t inputs)
      : count(draw.between(0, 3) == 0 ? draw.between(60, 90) : draw.between(1, 9)),
        inputs(inputs),
        outputs(draw.between(1, 80)),
        tokens(count * inputs),
        scales(draw.floats(outputs)),
        bias(draw.floats(outputs)) {
    for (int64_t row = 0; row < count; ++row) {
      const int64_t zero = draw.between(0, 255);
      const float step = std::ldexp(1.0F, static_cast<int>(draw.between(-8, -5)));
      for (int64_t i = 0; i < inputs; ++i) {
        const int64_t level = i < 2 ? 255 * i : draw.between(0, 255);
        tokens[row * inputs + i] = static_cast<float>(level - zero) * step;
      }
    }
  }

  double error(FunctionRef<double(int64_t output, int64_t input)> weight,
               FunctionRef<void(const TokenProduct&)> multiply) const {
    std::vector<float> results(count * outputs, kNaN);
    multiply({tokens.data(), count, scales.data(), bias.data(), results.data()});
    std::vector<double> expected;
    for (int64_t row = 0; row < count; ++row) {
      for (int64_t c = 0; c < outputs; ++c) {
        double sum = 0;
        for (int64_t i = 0; i < inputs; ++i) sum += tokens[row * inputs + i] * weight(c, i);
        expected.push_back(sum * scales[c] + bias[c]);
      }
    }
    return relative_error(results, expected);
  }

  int64_t count;
  int64_t inputs;
  int64_t outputs;
  std::vector<float> tokens;
  std::vector<float> scales;
  std::vector<float> bias;
};

TEST_CASE("a token's range is spread over a byte") {
  on_every_target([](Context& context) {
    const auto quantized = [&](std::vector<float> token, std::vector<uint8_t> expected) {
      std::vector<uint8_t> bytes(token.size());
      const ByteEncoding encoding =
          quantize_token(context.simd(), token.data(), std::ssize(token), false, bytes.data());
      CHECK(bytes == expected);
      return std::pair(encoding.scale, encoding.zero_point);
    };
    CHECK(quantized({-10, 0.75F, 117.5F}, {0, 22, 255}) == std::pair(0.5F, 20));
    CHECK(quantized({510, 4}, {255, 2}) == std::pair(2.0F, 0));
    CHECK(quantized({-255, -1}, {0, 254}) == std::pair(1.0F, 255));
    CHECK(quantized({0, 0}, {255, 255}) == std::pair(1.0F, 255));
    CHECK(quantized({0, 1e-44F}, {255, 255}) == std::pair(1.0F, 255));
    CHECK(std::isnan(quantized({1, kNaN}, {128, 255}).first));
    CHECK(std::isnan(quantized({1, -kInfinity}, {128, 255}).first));
  });
}

TEST_CASE("tokens times int8 weights match a plain loop") {
  on_every_target([](Context& context) {
    for_seeds(24, [&](Draw& draw) {
      const Problem problem(draw, draw.between(2, 70));
      const Int8FilterShape shape{.outputs = problem.outputs, .inputs = problem.inputs};
      std::vector<int8_t> integers(shape.outputs * shape.inputs);
      for (int8_t& each : integers) each = static_cast<int8_t>(draw.between(-128, 127));
      const auto zero = static_cast<int32_t>(draw.between(0, 2) == 0 ? draw.between(-128, 127) : 0);
      const std::vector<int32_t> zero_points(shape.outputs, zero);
      const Int8Weights weights{integers.data(), zero != 0 ? zero_points.data() : nullptr};
      std::vector<int32_t> totals(shape.outputs);
      total_int8_weights(shape, weights, totals.data());
      for (const Int8Method method : {Int8Method::Pairs, Int8Method::Quads}) {
        if (method == Int8Method::Quads && (zero != 0 || !multiplies_quads(context.simd())))
          continue;
        const PackedInt8Filter filter = pack_int8_filter(context, shape, weights, method);
        CHECK(problem.error(
                  [&](int64_t c, int64_t i) { return integers[c * shape.inputs + i] - zero; },
                  [&](const TokenProduct& product) {
                    multiply_int8_tokens(context, filter, totals.data(), product);
                  }) < 1e-6);
      }
    });
  });
}

void check_int4(const Context& context, const Problem& problem, const Int4Weights& weights) {
  const auto weight = [&](int64_t c, int64_t i) {
    const int nibble = weights.nibbles[c * divide_up(weights.inputs, 2) + i / 2] >> i % 2 * 4 & 15;
    const float scale =
        weights.group_scales != nullptr
            ? static_cast<float>(
                  weights.group_scales[(c * weights.inputs + i) / weights.group_size])
            : 1;
    return (nibble - 8) * static_cast<double>(scale);
  };
  for (const bool has_quads : {false, true}) {
    if (has_quads && !multiplies_quads(context.simd())) continue;
    const PackedInt4Filter filter = pack_int4_filter(context, weights, has_quads);
    CHECK(problem.error(weight, [&](const TokenProduct& product) {
      multiply_int4_tokens(context, filter, product);
    }) < 1e-5);
  }
}

TEST_CASE("tokens times 4-bit weights match a plain loop") {
  on_every_target([](Context& context) {
    for_seeds(24, [&](Draw& draw) {
      const int64_t group_size = kInt4Chunk * draw.between(0, 3);
      const int64_t groups = draw.between(1, 3);
      const Problem problem(draw, group_size > 0 ? groups * group_size : draw.between(2, 100));
      std::vector<uint8_t> nibbles(problem.outputs * divide_up(problem.inputs, 2));
      for (uint8_t& each : nibbles) each = static_cast<uint8_t>(draw.between(0, 255));
      std::vector<BFloat16> scales;
      for (const float each : draw.floats(problem.outputs * groups)) scales.emplace_back(each);
      check_int4(context, problem,
                 {problem.outputs, problem.inputs, nibbles.data(),
                  group_size > 0 ? scales.data() : nullptr, group_size});
    });
  });
}

TEST_CASE("the largest 4-bit weights and the lowest bytes overflow no sum") {
  on_every_target([](Context& context) {
    Draw draw(1);
    Problem problem(draw, 256);
    for (int64_t i = 0; i < std::ssize(problem.tokens); ++i)
      problem.tokens[i] = i % 256 == 0 ? 0.0F : -255.0F;
    const std::vector<uint8_t> nibbles(problem.outputs * 128, 0xFF);
    check_int4(context, problem, {problem.outputs, problem.inputs, nibbles.data()});
  });
}

}  // namespace
}  // namespace litevm::testing
