// Rounding floats to the values that a quantized tensor could hold, as a model does that was
// trained for quantization and not converted.

#include "core/copy.h"
#include "core/op_table.h"
#include "core/schema_text.h"
#include "core/strided_loop.h"
#include "ops/quantized/quantized_tensor.h"
#include "ops/tensor/checks.h"
#include "ops/tensor/views.h"

namespace litevm::quantized {
namespace {

// The rounded values, and which of them were within the limits.
using Masked = std::tuple<Tensor, Tensor>;

// Scales and zero points as float32 tensors that broadcast to the input.
struct Grid {
  Tensor scales;
  Tensor zero_points;
  Limits limits;
  bool shifts_before_rounding = false;
  bool gives_float32 = false;  // Even for a float64 input.
};

template <class T>
void round_run(const StridedLoop::Run& run, const Grid& grid) {
  const auto low = static_cast<T>(grid.limits.low);
  const auto high = static_cast<T>(grid.limits.high);
  for (int64_t i = 0; i < run.count; ++i) {
    const float scale = run.at<float>(3, i);
    const float zero = run.at<float>(4, i);
    const T steps = run.at<T>(2, i) * (1 / scale);
    const T level = grid.shifts_before_rounding ? std::rint(steps + zero) : std::rint(steps) + zero;
    const T bounded = level > low ? std::min(level, high) : low;
    run.at<T>(0, i) = (bounded - zero) * scale;
    if (grid.gives_float32) run.at<T>(0, i) = static_cast<float>(run.at<T>(0, i));
    run.at<bool>(1, i) = bounded == level;
  }
}

void check_limits(Limits limits) {
  LITEVM_CHECK(limits.low <= limits.high,
               "`quant_min` should be less than or equal to `quant_max`, got {} and {}", limits.low,
               limits.high);
}

void check_within(int64_t zero_point, Limits limits) {
  LITEVM_CHECK(limits.low <= zero_point && zero_point <= limits.high,
               "`zero_point` must be between `quant_min` and `quant_max`, got {}", zero_point);
}

Masked round_to(Context& context, const Tensor& self, const Grid& grid) {
  check_floating(self);
  check_limits(grid.limits);
  const Tensor input = cast(context, self, arithmetic_dtype(self.dtype()));
  const Tensor output = empty_like(context, self, input.dtype());
  const Tensor mask = empty_like(context, self, DType::Bool);
  const auto round = input.dtype() == DType::Float32 ? round_run<float> : round_run<double>;
  StridedLoop loop(self.shape());
  loop.add(output).add(mask).add(input).add(grid.scales).add(grid.zero_points);
  loop.run_parallel(context, [&](const StridedLoop::Run& run) { round(run, grid); });
  return {cast(context, output, self.dtype()), mask};
}

Masked unchanged(Context& context, const Tensor& self) {
  const Tensor mask = empty_like(context, self, DType::Bool);
  fill(context, mask, true);
  return {clone(context, self), mask};
}

Grid uniform_grid(const Context& context, const Scalar& scale, int64_t zero_point, Limits limits) {
  return {scalar_tensor(context, scale, DType::Float32),
          scalar_tensor(context, zero_point, DType::Float32), limits, false, true};
}

Masked per_tensor(Context& context, const Tensor& self, double scale, int64_t zero_point,
                  int64_t low, int64_t high) {
  check_within(zero_point, {low, high});
  return round_to(context, self, uniform_grid(context, scale, zero_point, {low, high}));
}

Masked per_tensor_if(Context& context, const Tensor& self, const Tensor& scale,
                     const Tensor& zero_point, const Tensor& is_enabled, int64_t low,
                     int64_t high) {
  if (item(is_enabled).to<int64_t>() == 0) return unchanged(context, self);
  return round_to(context, self,
                  uniform_grid(context, item(scale), item(zero_point).to<int64_t>(), {low, high}));
}

Masked per_axis(Context& context, const Tensor& self, const Tensor& scales,
                const Tensor& zero_points, int64_t axis, int64_t low, int64_t high) {
  const bool is_shifted = is_floating(zero_points.dtype());
  LITEVM_CHECK(scales.dtype() == DType::Float32 || scales.dtype() == DType::BFloat16,
               "Scale must be Float or BFloat16, found {}", scales.dtype());
  LITEVM_CHECK(is_shifted || zero_points.dtype() == DType::Int32,
               "Zero-point must be Int32, Float or Half, found {}", zero_points.dtype());
  const Quantization channels = per_channel(context, self.shape(), scales, zero_points, axis);
  if (!is_shifted) {
    for (const int64_t zero_point :
         std::span(channels.zero_points.data<int64_t>(), zero_points.numel()))
      check_within(zero_point, {low, high});
  }
  Dims shape(self.rank(), 1);
  shape[axis] = self.size(axis);
  const auto along_axis = [&](const Tensor& values) {
    return cast(context, values, DType::Float32).view_with(shape, strides_for(shape), 0);
  };
  return round_to(
      context, self,
      {along_axis(channels.scales), along_axis(channels.zero_points), {low, high}, is_shifted});
}

Tensor values_per_tensor(Context& context, const Tensor& self, double scale, int64_t zero_point,
                         int64_t low, int64_t high) {
  return std::get<0>(per_tensor(context, self, scale, zero_point, low, high));
}

Tensor values_by_tensors(Context& context, const Tensor& self, const Tensor& scale,
                         const Tensor& zero_point, int64_t low, int64_t high) {
  const Tensor yes = scalar_tensor(context, 1, DType::Int64);
  return std::get<0>(per_tensor_if(context, self, scale, zero_point, yes, low, high));
}

Tensor values_per_axis(Context& context, const Tensor& self, const Tensor& scales,
                       const Tensor& zero_points, int64_t axis, int64_t low, int64_t high) {
  return std::get<0>(per_axis(context, self, scales, zero_points, axis, low, high));
}

// Learned zero points are floats, which are rounded into the limits.
Tensor rounded_zero_points(const Context& context, const Tensor& learned, Limits limits) {
  check_limits(limits);
  const Tensor floats = contiguous(context, learned, DType::Float32);
  Tensor rounded = context.empty(learned.shape(), DType::Int32);
  std::transform(
      floats.data<float>(), floats.data<float>() + floats.numel(), rounded.data<int32_t>(),
      [&](float value) {
        return convert<int32_t>(std::clamp(std::rint(value), static_cast<float>(limits.low),
                                           static_cast<float>(limits.high)));
      });
  return rounded;
}

Tensor learned_per_tensor(Context& context, const Tensor& self, const Tensor& scale,
                          const Tensor& zero_point, int64_t low, int64_t high,
                          double /*grad_factor*/) {
  return values_by_tensors(context, self, scale,
                           rounded_zero_points(context, zero_point, {low, high}), low, high);
}

Tensor learned_per_axis(Context& context, const Tensor& self, const Tensor& scales,
                        const Tensor& zero_points, int64_t axis, int64_t low, int64_t high,
                        double /*grad_factor*/) {
  return values_per_axis(context, self, scales,
                         rounded_zero_points(context, zero_points, {low, high}), axis, low, high);
}

// The parameters that an observer gives the range it has seen.
QParams qparams_for(float least, float most, Limits limits, bool is_symmetric) {
  const auto low = static_cast<double>(limits.low);
  const auto high = static_cast<double>(limits.high);
  const bool is_centred = is_symmetric && least < 0 && most > 0;
  if (is_centred) {
    const auto above = static_cast<float>(std::floor((high - low) / 2));
    const float step = std::max(-least / (above + 1), most / above);
    least = -step * (above + 1);
    most = step * above;
  }
  least = std::min(least, 0.0F);
  most = std::max(most, 0.0F);
  auto scale = static_cast<float>((static_cast<double>(most) - least) / (high - low));
  if (std::isinf(1 / scale)) scale = 0.1F;

  constexpr float kSmallestScale = 6.1e-5F;  // About the least normal float16.
  if (scale < kSmallestScale) {
    least *= kSmallestScale / scale;
    most *= kSmallestScale / scale;
    scale = kSmallestScale;
  }
  // Of the two ends, the one with smaller terms gives the zero point more exactly.
  const double below = -least / static_cast<double>(scale);
  const double above = most / static_cast<double>(scale);
  double zero = std::fabs(low) + below < std::fabs(high) + above ? low + below : high - above;
  if (is_centred) zero = (low + high) / 2;
  return {scale, convert<int64_t>(std::rint(zero > low ? std::min(zero, high) : low))};
}

// An observer's state: one element of each tensor for every channel, or one in all.
struct Observer {
  const Tensor& least;
  const Tensor& most;
  const Tensor& scales;
  const Tensor& zero_points;

  void start_channels(const Context& context, int64_t count) const {
    const auto start = [&](const Tensor& tensor, double value) {
      resize(context, tensor, {count}, {1});
      fill(context, tensor, value);
    };
    start(least, INFINITY);
    start(most, -INFINITY);
    start(scales, 1);
    start(zero_points, 0);
  }

  void check(int64_t count) const {
    for (const Tensor* tensor : {&least, &most, &scales, &zero_points}) {
      LITEVM_CHECK(tensor->numel() == count && tensor->is_contiguous(),
                   "expected an observer's state to hold {} adjacent values, got shape {}", count,
                   tensor->shape());
    }
  }

  // `inner` elements in a row belong to one channel.
  void observe(const Context& context, const Tensor& self, int64_t inner, float rate) const {
    const Tensor dense = contiguous(context, self);
    const float* values = dense.data<float>();
    const int64_t count = least.numel();
    const auto move = [&](float& average, float value) {
      average = std::isinf(average) ? value : average + rate * (value - average);
    };
    for (int64_t channel = 0; channel < count; ++channel) {
      float low = INFINITY;
      float high = -INFINITY;
      for (int64_t at = channel * inner; at < self.numel(); at += count * inner) {
        for (const float value : std::span(values + at, inner)) {
          if (value < low || std::isnan(value)) low = value;
          if (value > high || std::isnan(value)) high = value;
        }
      }
      move(least.data<float>()[channel], low);
      move(most.data<float>()[channel], high);
    }
  }

  void choose(const Context& context, Limits limits, bool is_symmetric) const {
    const auto store = [&](const Tensor& tensor, int64_t at, const Scalar& value) {
      fill(context, tensor.view_with({}, {}, tensor.offset() + at), value);
    };
    for (int64_t i = 0; i < least.numel(); ++i) {
      const QParams qparams =
          qparams_for(least.data<float>()[i], most.data<float>()[i], limits, is_symmetric);
      store(scales, i, qparams.scale);
      store(zero_points, i, qparams.zero_point);
    }
  }
};

Masked observe_and_round(Context& context, const Tensor& input, const Tensor& observes,
                         const Tensor& rounds, const Tensor& least, const Tensor& most,
                         const Tensor& scales, const Tensor& zero_points, double rate, int64_t low,
                         int64_t high, int64_t axis, bool is_per_axis, bool is_symmetric) {
  // The input may also be one of the observer's tensors, which start_channels() reshapes.
  const Tensor self = alias(input);
  LITEVM_CHECK(axis < std::ssize(self.shape()) && (!is_per_axis || axis >= 0),
               "ch_axis {} is out of range for shape {}", axis, self.shape());
  const Observer observer{least, most, scales, zero_points};
  const int64_t channels = is_per_axis ? self.size(axis) : 1;
  if (is_per_axis && least.numel() == 0) observer.start_channels(context, channels);
  observer.check(channels);
  if (item(observes).to<int64_t>() != 0) {
    LITEVM_CHECK(self.numel() > 0, "cannot observe the range of an empty tensor");
    const int64_t inner = count_elements(self.shape().subspan(is_per_axis ? axis + 1 : 0));
    observer.observe(context, self, inner, static_cast<float>(rate));
  }
  if (item(rounds).to<int64_t>() == 0) return unchanged(context, self);
  observer.choose(context, {low, high}, is_symmetric);
  return is_per_axis ? per_axis(context, self, scales, zero_points, axis, low, high)
                     : per_tensor_if(context, self, scales, zero_points, rounds, low, high);
}

Tensor observed_values(Context& context, const Tensor& self, const Tensor& observes,
                       const Tensor& rounds, const Tensor& least, const Tensor& most,
                       const Tensor& scales, const Tensor& zero_points, double rate, int64_t low,
                       int64_t high, int64_t axis, bool is_per_axis, bool is_symmetric) {
  if (self.numel() == 0) return clone(context, self);
  return std::get<0>(observe_and_round(context, self, observes, rounds, least, most, scales,
                                       zero_points, rate, low, high, axis, is_per_axis,
                                       is_symmetric));
}

constexpr Literal kNumbers = "(Tensor self, float scale, int zero_point, ";
constexpr Literal kTensors = "(Tensor self, Tensor scale, Tensor zero_point, ";
constexpr Literal kAxis = "int axis, ";
constexpr Literal kLimits = "int quant_min, int quant_max";
constexpr Literal kValues = ") -> Tensor";
constexpr Literal kMasked = ") -> (Tensor output, Tensor mask)";
constexpr Literal kLearned = ", float grad_factor=1.) -> Tensor";
constexpr Literal kObserved =
    "(Tensor self, Tensor observer_on, Tensor fake_quant_on, Tensor(a!) running_min, "
    "Tensor(b!) running_max, Tensor(c!) scale, Tensor(d!) zero_point, float averaging_const, "
    "int quant_min, int quant_max, int ch_axis, bool per_row_fake_quant=False, "
    "bool symmetric_quant=False";

constexpr std::array kRows{
    op<values_per_tensor>(
        kSchema<"aten::fake_quantize_per_tensor_affine", kNumbers, kLimits, kValues>),
    op<values_by_tensors>(kSchema<"aten::fake_quantize_per_tensor_affine.tensor_qparams", kTensors,
                                  kLimits, kValues>),
    op<per_tensor>(
        kSchema<"aten::fake_quantize_per_tensor_affine_cachemask", kNumbers, kLimits, kMasked>),
    op<per_tensor_if>(kSchema<"aten::_fake_quantize_per_tensor_affine_cachemask_tensor_qparams",
                              kTensors, "Tensor fake_quant_enabled, ", kLimits, kMasked>),
    op<learned_per_tensor>(
        kSchema<"aten::_fake_quantize_learnable_per_tensor_affine", kTensors, kLimits, kLearned>),
    op<values_per_axis>(
        kSchema<"aten::fake_quantize_per_channel_affine", kTensors, kAxis, kLimits, kValues>),
    op<per_axis>(kSchema<"aten::fake_quantize_per_channel_affine_cachemask", kTensors, kAxis,
                         kLimits, kMasked>),
    op<learned_per_axis>(kSchema<"aten::_fake_quantize_learnable_per_channel_affine", kTensors,
                                 kAxis, kLimits, kLearned>),
    op<observed_values>(kSchema<"aten::fused_moving_avg_obs_fake_quant", kObserved, kValues>),
    op<observe_and_round>(kSchema<"aten::_fused_moving_avg_obs_fq_helper", kObserved, kMasked>),
};

}  // namespace
}  // namespace litevm::quantized

namespace litevm {

extern constinit const OpTable fake_quantization_operators = selected<quantized::kRows>();

}  // namespace litevm
