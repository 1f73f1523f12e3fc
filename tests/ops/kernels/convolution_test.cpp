#include "ops/kernels/convolution.h"

#include "tests/ops/kernels/kernel_support.h"

namespace litevm::testing {
namespace {

using namespace kernels;

constexpr double kTolerance = 1e-5;

// A convolution with seeded values, and a seeded choice of input layout and epilogue.
struct Problem {
  Problem(Draw& draw, int64_t groups, int64_t outputs, int64_t inputs, const Windows& sizes)
      : shape{groups, outputs, inputs, sizes.y.kernel, sizes.x.kernel},
        windows{sizes.batch, completed(sizes.y), completed(sizes.x)},
        is_planar(draw.between(0, 1) == 1),
        input(draw.floats(windows.input_pixels() * shape.input_channels())),
        weights(draw.floats(shape.output_channels() * inputs * shape.taps())),
        bias(draw.floats(shape.output_channels())) {
    for (const float value : draw.floats(shape.output_channels())) {
      affine.scale.push_back(1 + value / 2);
      affine.shift.push_back(value);
    }
    if (draw.between(0, 1) == 1) residual = draw.floats(result_size());
    if (draw.between(0, 1) == 1) clamp = {-1, 20};
  }

  int64_t result_size() const { return windows.output_pixels() * shape.output_channels(); }

  Filter filter() const {
    const int64_t taps = shape.taps();
    return {shape, weights.data(), {shape.inputs * taps, taps, shape.width, 1}, bias.data(),
            1,     &affine};
  }

  Output output(std::vector<float>& result) const {
    result.assign(result_size(), kNaN);
    return {result.data(), residual.empty() ? nullptr : residual.data(), clamp};
  }

  double sum(int64_t image, int64_t row, int64_t column, int64_t channel) const {
    const auto& [batch, y, x] = windows;
    const int64_t channels = shape.input_channels();
    const float* weight = &weights[channel * shape.inputs * shape.taps()];
    double total = bias[channel];
    for (int64_t i = 0; i < shape.inputs; ++i) {
      const int64_t c = channel / shape.outputs * shape.inputs + i;
      for (int64_t ky = 0; ky < y.kernel; ++ky) {
        for (int64_t kx = 0; kx < x.kernel; ++kx, ++weight) {
          const int64_t v = row * y.stride - y.padding + ky * y.dilation;
          const int64_t u = column * x.stride - x.padding + kx * x.dilation;
          if (v < 0 || v >= y.input || u < 0 || u >= x.input) continue;
          total += double{*weight} *
                   input[is_planar ? ((image * channels + c) * y.input + v) * x.input + u
                                   : ((image * y.input + v) * x.input + u) * channels + c];
        }
      }
    }
    return total;
  }

  std::vector<double> expected() const {
    std::vector<double> result;
    for (int64_t pixel = 0; pixel < windows.output_pixels(); ++pixel) {
      const int64_t row = pixel / windows.x.output;
      for (int64_t c = 0; c < shape.output_channels(); ++c) {
        double value =
            sum(row / windows.y.output, row % windows.y.output, pixel % windows.x.output, c);
        value = value * affine.scale[c] + affine.shift[c];
        if (!residual.empty()) value += residual[result.size()];
        result.push_back(std::clamp<double>(value, clamp.low, clamp.high));
      }
    }
    return result;
  }

  bool run(const Context& context, Algorithm algorithm, std::vector<float>& result) const {
    return convolve(context, pack_filter(context, filter(), algorithm, Lifetime::Call), windows,
                    {input.data(), is_planar}, output(result));
  }

  void check(Algorithm algorithm) const {
    const std::vector<double> wanted = expected();
    on_every_target([&](Context& context) {
      std::vector<float> result;
      CHECK(run(context, algorithm, result));
      CHECK(relative_error(result, wanted) < kTolerance);
    });
  }

  FilterShape shape;
  Windows windows;
  bool is_planar;
  std::vector<float> input;
  std::vector<float> weights;
  std::vector<float> bias;
  ChannelAffine affine;
  std::vector<float> residual;
  Clamp clamp;
};

Axis any_axis(Draw& draw) {
  return {draw.between(1, 13), 0, draw.between(1, 4), draw.between(1, 3), draw.between(0, 3),
          draw.between(1, 2)};
}

Axis same_axis(int64_t size, int64_t kernel, int64_t stride = 1) {
  return {size, 0, kernel, stride, kernel / 2};
}

TEST_CASE("a matrix product matches a plain loop at every tile height and panel width") {
  for_seeds(120, [](Draw& draw) {
    Problem{draw, 1, draw.between(1, 140), draw.between(1, 40), {.x = {draw.between(1, 20)}}}.check(
        Algorithm::Direct);
  });
}

TEST_CASE("sums that are too long for one slice of a panel resume where they stopped") {
  for_seeds(8, [](Draw& draw) {
    Problem{draw, 1, draw.between(1, 70), draw.between(300, 900), {.x = {draw.between(1, 20)}}}
        .check(Algorithm::Direct);
    Problem{
        draw, 1, draw.between(1, 40), draw.between(40, 400), {1, same_axis(3, 3), same_axis(3, 3)}}
        .check(Algorithm::Direct);
  });
}

TEST_CASE("direct convolution matches a plain loop for any stride, padding, dilation and groups") {
  for_seeds(100, [](Draw& draw) {
    Problem{draw,
            draw.between(1, 3),
            draw.between(1, 21),
            draw.between(1, 12),
            {draw.between(1, 2), any_axis(draw), any_axis(draw)}}
        .check(Algorithm::Direct);
  });
}

TEST_CASE("a first layer of three channels matches a plain loop over several blocks of pixels") {
  for_seeds(6, [](Draw& draw) {
    const int64_t kernel = 1 + 2 * draw.between(1, 3);
    Problem{draw, 1, 32, 3, {2, same_axis(31, kernel, 2), same_axis(37, kernel, 2)}}.check(
        Algorithm::Direct);
  });
}

TEST_CASE("depthwise convolution matches a plain loop") {
  for_seeds(80, [](Draw& draw) {
    Problem{draw, draw.between(2, 40), 1, 1, {draw.between(1, 2), any_axis(draw), any_axis(draw)}}
        .check(Algorithm::Depthwise);
    const Axis common{draw.between(1, 45), 0, 1 + 2 * draw.between(1, 2), draw.between(1, 2),
                      draw.between(0, 3)};
    Problem{draw, draw.between(8, 50), 1, 1, {1, any_axis(draw), common}}.check(
        Algorithm::Depthwise);
  });
}

TEST_CASE("both Winograd algorithms match a plain loop") {
  for_seeds(30, [](Draw& draw) {
    const auto axis = [&] { return Axis{draw.between(1, 11), 0, 3, 1, draw.between(0, 2)}; };
    const Problem problem{
        draw, 1, draw.between(1, 70), draw.between(16, 37), {draw.between(1, 2), axis(), axis()}};
    problem.check(Algorithm::Winograd2);
    problem.check(Algorithm::Winograd4);
  });
  Draw draw(0);
  const Problem many_blocks{draw, 1, 5, 16, {2, same_axis(53, 3), same_axis(58, 3)}};
  many_blocks.check(Algorithm::Winograd2);
  many_blocks.check(Algorithm::Winograd4);
}

TEST_CASE("Winograd gives up on an infinity at any pixel") {
  Draw draw(0);
  Problem problem{draw, 1, 3, 16, {1, same_axis(7, 3), same_axis(6, 3)}};
  problem.is_planar = true;
  for (int64_t pixel = 0; pixel < problem.windows.input_pixels(); ++pixel) {
    const float saved = std::exchange(problem.input[pixel], kInfinity);
    on_every_target([&](Context& context) {
      std::vector<float> result;
      CHECK_FALSE(problem.run(context, Algorithm::Winograd2, result));
      CHECK_FALSE(problem.run(context, Algorithm::Winograd4, result));
    });
    problem.input[pixel] = saved;
  }
}

TEST_CASE("a fused clamp passes NaN through") {
  Draw draw(0);
  for (const int64_t groups : {1, 19}) {
    Problem problem{draw, groups, 19 / groups, 1, {1, same_axis(4, 3), same_axis(9, 3)}};
    problem.input[5] = kNaN;
    problem.clamp = {0, 6};
    problem.check(groups == 1 ? Algorithm::Direct : Algorithm::Depthwise);
  }
}

TEST_CASE("one pixel is multiplied without packing") {
  for_seeds(30, [](Draw& draw) {
    const Problem problem{draw, 1, draw.between(1, 300), draw.between(1, 700), {}};
    const std::vector<double> wanted = problem.expected();
    on_every_target([&](Context& context) {
      std::vector<float> result;
      convolve_pixel(context, problem.filter(), problem.input.data(), problem.output(result));
      CHECK(relative_error(result, wanted) < kTolerance);
    });
  });
}

TEST_CASE("Winograd is chosen only where there are enough tiles to pay for its weights") {
  const auto choice = [](int64_t channels, int64_t size, int64_t stride = 1) {
    const Axis axis = completed(same_axis(size, 3, stride));
    return choose_algorithm({1, channels, channels, 3, 3}, {1, axis, axis}, Lifetime::Program);
  };
  CHECK(choice(64, 56) == Algorithm::Winograd4);
  CHECK(choice(512, 2) == Algorithm::Direct);
  CHECK(choice(64, 56, 2) == Algorithm::Direct);
  CHECK(choice(8, 56) == Algorithm::Direct);
}

}  // namespace
}  // namespace litevm::testing
