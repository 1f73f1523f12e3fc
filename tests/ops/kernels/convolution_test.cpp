#include "ops/kernels/convolution.h"

#include <numbers>

#include "ops/kernels/depthwise.h"
#include "ops/kernels/stream.h"
#include "ops/kernels/winograd.h"
#include "tests/ops/kernels/kernel_support.h"

namespace litevm::testing {
namespace {

using namespace kernels;

enum class Algorithm : uint8_t { Direct, Depthwise, Winograd2, Winograd4 };

constexpr double kTolerance = 1e-5;

double curved(Curve curve, double x) {
  const double ramp = std::clamp(x / 6 + 0.5, 0.0, 1.0);
  switch (curve.kind) {
    case Curve::Kind::None: return x;
    case Curve::Kind::Sigmoid: return 1 / (1 + std::exp(-x));
    case Curve::Kind::Silu: return x / (1 + std::exp(-x));
    case Curve::Kind::Hardsigmoid: return ramp;
    case Curve::Kind::Hardswish: return x * ramp;
    case Curve::Kind::Gelu: return x / 2 * (1 + std::erf(x / std::numbers::sqrt2));
    case Curve::Kind::GeluTanh:
      return x / 2 * (1 + std::tanh(std::sqrt(2 / std::numbers::pi) * (x + 0.044715 * x * x * x)));
    case Curve::Kind::Tanh: return std::tanh(x);
    case Curve::Kind::LeakyRelu: break;
  }
  return x > 0 ? x : x * curve.slope;
}

// A convolution with seeded values, and a seeded choice of input layout and epilogue.
struct Problem {
  Problem(Draw& draw, int64_t groups, int64_t outputs, int64_t inputs, const Windows& sizes)
      : shape{groups, outputs, inputs, sizes.y.kernel, sizes.x.kernel},
        windows{sizes.batch, completed(sizes.y), completed(sizes.x)},
        is_planar(draw.between(0, 1) == 1 && is_shallow(shape, windows)),
        pixel_stride(shape.input_channels() + (is_planar ? 0 : 3 * draw.between(0, 1))),
        input(draw.floats((windows.input_pixels() - 1) * pixel_stride + shape.input_channels())),
        weights(draw.floats(shape.output_channels() * inputs * shape.taps())),
        bias(draw.floats(shape.output_channels())) {
    // Sums near 1, where the curves bend.
    const double gain = 2 / std::sqrt(static_cast<double>(inputs * shape.taps()));
    for (const float value : draw.floats(shape.output_channels())) {
      affine.scale.push_back(gain * (1 + value / 2));
      affine.shift.push_back(value);
    }
    if (draw.between(0, 1) == 1) residual = draw.floats(result_size());
    if (draw.between(0, 1) == 1) clamp = {-1, 2};
    if (draw.between(0, 1) == 1) curve = {static_cast<Curve::Kind>(draw.between(1, 8)), 0.25F};
  }

  int64_t result_size() const { return windows.output_pixels() * shape.output_channels(); }

  Filter filter() const {
    const int64_t taps = shape.taps();
    return {shape, weights.data(), {shape.inputs * taps, taps, shape.width, 1}, bias.data(),
            1,     &affine};
  }

  Output output(std::vector<float>& result) const {
    result.assign(result_size(), kNaN);
    return {result.data(), residual.empty() ? nullptr : residual.data(), clamp, curve};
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
                                   : ((image * y.input + v) * x.input + u) * pixel_stride + c];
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
        value = curved(curve, value * affine.scale[c] + affine.shift[c]);
        if (!residual.empty()) value += residual[result.size()];
        result.push_back(std::clamp<double>(value, clamp.low, clamp.high));
      }
    }
    return result;
  }

  Images images() const { return {input.data(), is_planar, pixel_stride}; }

  PackedFilter pack(const Context& context, Packing packing) const {
    return pack_filter(context, filter(), packing, Lifetime::Call);
  }

  bool run(const Context& context, Algorithm algorithm, std::vector<float>& result) const {
    if (algorithm == Algorithm::Winograd2 || algorithm == Algorithm::Winograd4) {
      return convolve_winograd(context, pack(context, Packing::Winograd), windows,
                               algorithm == Algorithm::Winograd2 ? 2 : 4, images(), output(result));
    }
    const Packing packing =
        algorithm == Algorithm::Depthwise ? Packing::Depthwise : Packing::Direct;
    convolve(context, pack(context, packing), windows, images(), output(result));
    return true;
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
  int64_t pixel_stride;
  std::vector<float> input;
  std::vector<float> weights;
  std::vector<float> bias;
  ChannelAffine affine;
  std::vector<float> residual;
  Clamp clamp;
  Curve curve;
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
    Problem{draw, draw.between(2, 9), draw.between(2, 7), 1, {2, any_axis(draw), any_axis(draw)}}
        .check(Algorithm::Depthwise);
    const Axis common{draw.between(1, 45), 0, 1 + 2 * draw.between(1, 3), draw.between(1, 2),
                      draw.between(0, 3)};
    Problem{draw, draw.between(8, 50), 1, 1, {1, any_axis(draw), common}}.check(
        Algorithm::Depthwise);
  });
}

TEST_CASE("narrow groups match a plain loop, whether a vector holds several or part of one") {
  for_seeds(24, [](Draw& draw) {
    const int64_t group = int64_t{1} << draw.between(1, 3);
    Axis y = any_axis(draw);
    y.kernel = draw.between(1, 3);
    const Axis x{draw.between(1, 30), 0, 3, draw.between(1, 2), draw.between(0, 2)};
    const Problem problem{draw, 16 / group + draw.between(1, 3), group, group, {2, y, x}};
    REQUIRE(choose_packing(problem.shape, problem.windows) == Packing::Depthwise);
    problem.check(Algorithm::Depthwise);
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

TEST_CASE("Winograd transforms a large filter a slice at a time") {
  for_seeds(3, [](Draw& draw) {
    const Axis axis = same_axis(draw.between(3, 7), 3);
    const Problem problem{draw, 1, draw.between(20, 90), draw.between(70, 200), {1, axis, axis}};
    problem.check(Algorithm::Winograd2);
    problem.check(Algorithm::Winograd4);
  });
}

TEST_CASE("many long rows are multiplied a part of their length at a time") {
  for_seeds(4, [](Draw& draw) {
    Problem{draw, 1, draw.between(65, 150), draw.between(600, 700), {.x = {draw.between(100, 130)}}}
        .check(Algorithm::Direct);
  });
}

// Layers of any kind, each of which reads what a plain loop gives for the one before.
std::vector<Problem> draw_layers(Draw& draw) {
  std::vector<Problem> layers;
  Windows sizes{
      draw.between(1, 3), {.output = draw.between(1, 40)}, {.output = draw.between(1, 60)}};
  int64_t channels = draw.between(1, 20);
  for (int64_t count = draw.between(2, kMaxStreamLayers); count > 0; --count) {
    for (Axis* axis : {&sizes.y, &sizes.x}) {
      const int64_t input = axis->output;
      *axis = any_axis(draw);
      axis->input = input;
      axis->padding =
          std::max(axis->padding, (axis->kernel - 1) * axis->dilation / 2 + 1 - input / 2);
    }
    const bool is_depthwise = draw.between(0, 1) == 1;
    Problem layer{draw, is_depthwise ? channels : 1, is_depthwise ? 1 : draw.between(1, 20),
                  is_depthwise ? 1 : channels, sizes};
    if (!layers.empty()) {
      layers.back().residual.clear();
      const std::vector<double> before = layers.back().expected();
      layer.input.assign(before.begin(), before.end());
      layer.is_planar = false;
      layer.pixel_stride = channels;
    }
    sizes = layer.windows;
    channels = layer.shape.output_channels();
    layers.push_back(std::move(layer));
  }
  return layers;
}

TEST_CASE("a stream of layers matches plain loops run one after another") {
  for_seeds(60, [](Draw& draw) {
    const std::vector<Problem> layers = draw_layers(draw);
    const std::vector<double> wanted = layers.back().expected();
    on_every_target([&](Context& context) {
      std::array<PackedFilter, kMaxStreamLayers> filters;
      std::vector<StreamLayer> stream;
      for (const Problem& layer : layers) {
        PackedFilter& filter = filters[stream.size()];
        filter =
            layer.pack(context, suits_depthwise(layer.shape, layer.windows) ? Packing::Depthwise
                                                                            : Packing::Direct);
        stream.push_back({&filter, layer.windows, {.clamp = layer.clamp, .curve = layer.curve}});
      }
      std::vector<float> result;
      stream.back().output = layers.back().output(result);
      convolve_stream(context, stream, layers.front().images());
      CHECK(relative_error(result, wanted) < kTolerance);
    });
  });
}

TEST_CASE("each curve is right over the whole range") {
  std::vector<float> values{0, kNaN, kInfinity, -kInfinity, 1e-30F, 1e30F, -1e30F, 88.5F, -88.5F};
  for (int i = -1000; i <= 1000; ++i) values.push_back(static_cast<float>(i) / 10);
  for (int kind = 1; kind <= static_cast<int>(Curve::Kind::LeakyRelu); ++kind) {
    CAPTURE(kind);
    const Curve curve{static_cast<Curve::Kind>(kind), -0.5F};
    on_every_target([&](Context& context) {
      std::vector<float> results = values;
      apply_curve(context.simd(), {.data = results.data(), .curve = curve}, 1, std::ssize(values),
                  0);
      double worst = 0;
      for (size_t i = 0; i < values.size(); ++i)
        worst =
            std::max(worst, relative_error({results[i]}, std::vector{curved(curve, values[i])}));
      CHECK(worst < 5e-7);
    });
  }
}

TEST_CASE("Winograd gives up on an infinity at any pixel") {
  Draw draw(0);
  Problem problem{draw, 1, 3, 16, {1, same_axis(7, 3), same_axis(6, 3)}};
  for (int64_t pixel = 0; pixel < problem.windows.input_pixels(); ++pixel) {
    const float saved = std::exchange(problem.input[pixel * problem.pixel_stride], kInfinity);
    on_every_target([&](Context& context) {
      std::vector<float> result;
      CHECK_FALSE(problem.run(context, Algorithm::Winograd2, result));
      CHECK_FALSE(problem.run(context, Algorithm::Winograd4, result));
    });
    problem.input[pixel * problem.pixel_stride] = saved;
  }
}

TEST_CASE("a fused clamp passes NaN through") {
  Draw draw(0);
  for (const int64_t groups : {1, 19}) {
    Problem problem{draw, groups, 19 / groups, 1, {1, same_axis(4, 3), same_axis(9, 3)}};
    problem.input[0] = kNaN;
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

TEST_CASE("a layer that Winograd gave up on is computed directly") {
  for_seeds(4, [](Draw& draw) {
    Problem problem{draw, 1, draw.between(1, 90), 17, {1, same_axis(7, 3), same_axis(6, 3)}};
    problem.input[0] = kNaN;
    on_every_target([&](Context& context) {
      std::vector<float> result;
      convolve(context, problem.pack(context, Packing::Winograd), problem.windows, problem.images(),
               problem.output(result));
      CHECK(relative_error(result, problem.expected()) < kTolerance);
    });
  });
}

TEST_CASE("Winograd is chosen only where there are enough channels to pay for its transforms") {
  const auto choice = [](int64_t inputs, int64_t outputs, int64_t stride = 1) {
    const Axis axis = completed(same_axis(56, 3, stride));
    return choose_packing({1, outputs, inputs, 3, 3}, {1, axis, axis});
  };
  CHECK(choice(64, 64) == Packing::Winograd);
  CHECK(choice(64, 3) == Packing::Direct);
  CHECK(choice(64, 64, 2) == Packing::Direct);
  CHECK(choice(8, 64) == Packing::Direct);
}

}  // namespace
}  // namespace litevm::testing
