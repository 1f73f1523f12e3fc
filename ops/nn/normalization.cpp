// Normalisations that treat each sample of a batch alone: layer, RMS, group and instance.

#include "ops/nn/normalization.h"

#include <cmath>

#include "core/copy.h"
#include "core/op_table.h"
#include "ops/elementwise/arithmetic.h"
#include "ops/kernels/normalization.h"
#include "ops/nn/images.h"
#include "ops/nn/overwriting.h"
#include "ops/tensor/checks.h"

namespace litevm::nn {
namespace {

using Parameter = std::optional<Tensor>;

struct Named {
  const char* name;
  const Parameter& parameter;
};

void check_parameters(const Tensor& input, IntSpan shape, std::initializer_list<Named> parameters) {
  check_floating(input);
  const DType dtype = input.dtype();
  // Half-precision inputs may have float32 parameters, if all of them are.
  std::optional<DType> expected;
  for (const auto& [name, parameter] : parameters) {
    if (!parameter) continue;
    if (!expected)
      expected = parameter->dtype() == arithmetic_dtype(dtype) ? parameter->dtype() : dtype;
    LITEVM_CHECK(parameter->shape() == shape && parameter->dtype() == *expected,
                 "expected {} to be {} of shape {}, got {} of shape {}", name, *expected, shape,
                 parameter->dtype(), parameter->shape());
  }
}

// The parameter as contiguous memory of `dtype`, or `count` copies of `fallback` if it is absent.
Tensor values_or(const Context& context, const Parameter& parameter, DType dtype, int64_t count,
                 double fallback) {
  if (parameter) return contiguous(context, *parameter, dtype);
  Tensor values = context.empty({count}, dtype);
  fill(context, values, fallback);
  return values;
}

void check_normalized_shape(const Tensor& input, const Dims& shape) {
  LITEVM_CHECK(!shape.empty(), "Expected normalized_shape to be at least 1-dimensional");
  LITEVM_CHECK(
      input.rank() >= shape.size() && IntSpan(input.shape().last(shape.size())) == IntSpan(shape),
      "expected an input whose shape ends in {}, got {}", shape, input.shape());
}

Tensor normalize_rows(const Context& context, Activation self, const Dims& shape,
                      const Parameter& weight, const Parameter& bias, double eps, bool centres) {
  const Tensor& input = self.tensor;
  if (input.numel() == 0) return context.empty(input.shape(), input.dtype());
  const DType dtype = arithmetic_dtype(input.dtype());
  const int64_t length = count_elements(shape);
  const Tensor rows = contiguous(context, input, dtype);
  const Tensor weights = values_or(context, weight, dtype, length, 1);
  const Tensor biases = values_or(context, bias, dtype, length, 0);
  const Tensor result = result_over(context, rows, self);
  dispatch(FloatElements(), dtype, [&]<class T>() {
    kernels::layer_norm<T>(context,
                           {rows.data<T>(), rows.numel() / length, length, weights.data<T>(),
                            biases.data<T>(), eps, result.data<T>(), centres});
  });
  return cast(context, result, input.dtype());
}

Tensor layer_norm_operator(Context& context, Activation input, const Dims& shape,
                           const Parameter& weight, const Parameter& bias, double eps, bool) {
  return layer_norm(context, input, shape, weight, bias, eps);
}

// Cuts the input into as many equal runs as `shape` has elements, and measures each.
std::tuple<Tensor, Tensor, Tensor> with_statistics(const Context& context, const Tensor& result,
                                                   const Tensor& input, IntSpan shape, double eps,
                                                   const Parameter& parameter) {
  const Tensor mean = context.empty(shape, DType::Float64);
  const Tensor variance = context.empty(shape, DType::Float64);
  if (input.numel() == 0) {
    fill(context, mean, 0);
    fill(context, variance, std::numeric_limits<double>::quiet_NaN());
  } else {
    const Tensor rows = contiguous(context, input, arithmetic_dtype(input.dtype()));
    dispatch(FloatElements(), rows.dtype(), [&]<class T>() {
      kernels::channel_moments(context, rows.data<T>(),
                               {1, mean.numel(), rows.numel() / mean.numel()}, mean.data<double>(),
                               variance.data<double>());
    });
  }
  const SavedStatistics saved = save_statistics(context, mean, variance, eps, input, parameter);
  return {result, saved.mean, saved.inverse_deviation};
}

std::tuple<Tensor, Tensor, Tensor> native_layer_norm(Context& context, Activation input,
                                                     const Dims& shape, const Parameter& weight,
                                                     const Parameter& bias, double eps) {
  const Tensor result = layer_norm(context, input.tensor, shape, weight, bias, eps);
  Dims kept(input->shape().first(input->rank() - shape.size()));
  kept.resize(input->rank(), 1);
  return with_statistics(context, result, input.tensor, kept, eps, weight ? weight : bias);
}

// PyTorch squares complex numbers, not their magnitudes.
Tensor normalize_complex_rows(const Context& context, const Tensor& input, int64_t length,
                              double eps) {
  using Complex = std::complex<double>;
  Tensor result = context.empty(input.shape(), DType::Complex128);
  copy_into(context, result, input);
  for (int64_t first = 0; first < result.numel(); first += length) {
    const std::span row(result.data<Complex>() + first, length);
    Complex sum = 0;
    for (const Complex x : row) sum += x * x;
    const Complex root = std::sqrt(sum / static_cast<double>(length) + eps);
    for (Complex& x : row) x /= root;
  }
  return result;
}

Tensor rms_norm(Context& context, Activation input, const Dims& shape, const Parameter& weight,
                std::optional<double> eps) {
  LITEVM_CHECK_AS(Value, input->rank() >= shape.size(),
                  "expected at least {} dimensions, got shape {}", shape.size(), input->shape());
  check_normalized_shape(input.tensor, shape);
  LITEVM_CHECK(!weight || weight->shape() == IntSpan(shape),
               "expected a weight of shape {}, got {}", shape, weight->shape());
  const DType dtype = input->dtype();
  LITEVM_CHECK(is_floating(dtype) || is_complex(dtype), "not implemented for {} tensors", dtype);
  const bool is_double = dtype == DType::Float64 || dtype == DType::Complex128;
  const double floor = eps.value_or(is_double ? std::numeric_limits<double>::epsilon()
                                              : std::numeric_limits<float>::epsilon());
  Tensor result;
  if (is_complex(dtype)) {
    result = normalize_complex_rows(context, input.tensor, count_elements(shape), floor);
    if (weight) result = elementwise::mul(context, result, *weight);
  } else {
    result = normalize_rows(context, input.tensor, shape, weight, std::nullopt, floor, false);
  }
  return contiguous(context, result, dtype, apparent_format(input.tensor));
}

// Given the mean and the biased variance of each channel of a sample, changes them into those by
// which it is normalised.
using ChooseMoments = FunctionRef<void(double* mean, double* variance)>;

// The input is not empty, and the result appears to have the format `apparent`.
Tensor normalize_samples(Context& context, const Tensor& input, const Parameter& weight,
                         const Parameter& bias, double eps, MemoryFormat apparent,
                         ChooseMoments choose) {
  const MemoryFormat format = is_relaid(input) ? MemoryFormat::ChannelsLast : apparent;
  const DType dtype = arithmetic_dtype(input.dtype());
  const Tensor dense = contiguous(context, input, dtype, format);
  const Tensor result = is_relaid(input)
                            ? empty_channels_last(context, input.shape(), dtype, apparent)
                            : context.empty(input.shape(), dtype, format);
  const int64_t channels = input.size(1);
  const int64_t positions = count_elements(input.shape().subspan(2));
  const int64_t outer = format == MemoryFormat::Contiguous ? 1 : positions;
  const kernels::ChannelLayout layout{outer, channels, positions / outer};

  const Tensor weights = values_or(context, weight, DType::Float64, channels, 1);
  const Tensor biases = values_or(context, bias, DType::Float64, channels, 0);
  const Tensor moments = context.empty({2, channels}, DType::Float64);
  const Tensor map = context.empty({2, channels}, dtype);
  const double* factor = weights.data<double>();
  const double* addend = biases.data<double>();
  double* mean = moments.data<double>();
  double* variance = mean + channels;
  dispatch(FloatElements(), dtype, [&]<class T>() {
    T* scale = map.data<T>();
    T* shift = scale + channels;
    for (int64_t at = 0; at < input.numel(); at += channels * positions) {
      kernels::channel_moments(context, dense.data<T>() + at, layout, mean, variance);
      choose(mean, variance);
      for (int64_t c = 0; c < channels; ++c) {
        scale[c] = static_cast<T>(factor[c] / std::sqrt(variance[c] + eps));
        shift[c] = static_cast<T>(addend[c] - mean[c] * scale[c]);
      }
      kernels::channel_affine<T>(context, dense.data<T>() + at, layout, scale, shift,
                                 result.data<T>() + at);
    }
  });
  return deliver(context, result, input.dtype(), apparent, Layout::Free);
}

// Gives each of `count` channels the moments of them all.
void pool_moments(double* mean, double* variance, int64_t count) {
  double centre = 0;
  for (int64_t c = 0; c < count; ++c) centre += mean[c];
  centre /= static_cast<double>(count);
  double spread = 0;
  for (int64_t c = 0; c < count; ++c)
    spread += variance[c] + (mean[c] - centre) * (mean[c] - centre);
  std::fill_n(mean, count, centre);
  std::fill_n(variance, count, spread / static_cast<double>(count));
}

int64_t count_channels(const Tensor& input) {
  LITEVM_CHECK_AS(Index, input.rank() >= 2, "expected an input of at least 2 dimensions, got {}",
                  input.shape());
  return input.size(1);
}

Tensor group_norm(Context& context, Activation input, int64_t groups, const Parameter& weight,
                  const Parameter& bias, double eps, bool) {
  const int64_t channels = count_channels(input.tensor);
  LITEVM_CHECK(groups > 0 && channels % groups == 0, "cannot divide {} channels into {} groups",
               channels, groups);
  check_parameters(input.tensor, {channels}, {{"weight", weight}, {"bias", bias}});
  if (input->numel() == 0) return context.empty(input->shape(), input->dtype());
  const int64_t size = channels / groups;
  return normalize_samples(context, input.tensor, weight, bias, eps, apparent_format(input.tensor),
                           [&](double* mean, double* variance) {
                             for (int64_t c = 0; c < channels; c += size)
                               pool_moments(mean + c, variance + c, size);
                           });
}

std::tuple<Tensor, Tensor, Tensor> native_group_norm(Context& context, Activation input,
                                                     const Parameter& weight, const Parameter& bias,
                                                     int64_t batch, int64_t channels,
                                                     int64_t positions, int64_t groups,
                                                     double eps) {
  const Tensor result = group_norm(context, input, groups, weight, bias, eps, false);
  LITEVM_CHECK(batch == input->size(0) && channels == input->size(1) &&
                   positions == count_elements(input->shape().subspan(2)),
               "N={}, C={} and HxW={} do not describe input {}", batch, channels, positions,
               input->shape());
  return with_statistics(context, result, input.tensor, {batch, groups}, eps,
                         weight ? weight : bias);
}

Tensor instance_norm(Context& context, Activation input, const Parameter& weight,
                     const Parameter& bias, const Parameter& running_mean,
                     const Parameter& running_var, bool use_input_stats, double momentum,
                     double eps, bool) {
  LITEVM_CHECK(use_input_stats || (running_mean && running_var),
               "Expected running_mean and running_var to be defined when use_input_stats is false");
  const int64_t channels = count_channels(input.tensor);
  const bool has_instances = input->size(0) > 0 && channels > 0;
  LITEVM_CHECK_AS(Index, has_instances || !(weight || bias),
                  "cannot apply a weight or a bias to an empty input of shape {}", input->shape());
  check_parameters(input.tensor, {channels},
                   {{"weight", weight},
                    {"bias", bias},
                    {"running_mean", running_mean},
                    {"running_var", running_var}});
  if (!has_instances) {
    // PyTorch stores the average over no samples, even in evaluation mode.
    for (const Parameter& running : {running_mean, running_var}) {
      if (running) fill(context, *running, std::numeric_limits<double>::quiet_NaN());
    }
  }
  if (input->numel() == 0) return context.empty(input->shape(), input->dtype());

  const Tensor means =
      clone(context, values_or(context, running_mean, DType::Float64, channels, 0));
  const Tensor variances =
      clone(context, values_or(context, running_var, DType::Float64, channels, 0));
  double* kept_mean = means.data<double>();
  double* kept_variance = variances.data<double>();
  const auto normalize = [&](ChooseMoments choose) {
    return normalize_samples(context, input.tensor, weight, bias, eps, MemoryFormat::Contiguous,
                             choose);
  };
  if (!use_input_stats) {
    return normalize([&](double* mean, double* variance) {
      std::copy_n(kept_mean, channels, mean);
      std::copy_n(kept_variance, channels, variance);
    });
  }

  // The running statistics move towards the average of the samples' own, with unbiased variances.
  const double share = momentum / static_cast<double>(input->size(0));
  const auto positions = static_cast<double>(count_elements(input->shape().subspan(2)));
  for (int64_t c = 0; c < channels; ++c) {
    kept_mean[c] *= 1 - momentum;
    kept_variance[c] *= 1 - momentum;
  }
  Tensor result = normalize([&](const double* mean, const double* variance) {
    for (int64_t c = 0; c < channels; ++c) {
      kept_mean[c] += share * mean[c];
      kept_variance[c] += share * variance[c] * positions / (positions - 1);
    }
  });
  if (running_mean) copy_into(context, *running_mean, means);
  if (running_var) copy_into(context, *running_var, variances);
  return result;
}

constexpr std::array kRows{
    op<layer_norm_operator>(
        "aten::layer_norm(Tensor input, SymInt[] normalized_shape, Tensor? weight=None, Tensor? "
        "bias=None, float eps=1.0000000000000001e-05, bool cudnn_enable=True) -> Tensor"),
    op<group_norm>(
        "aten::group_norm(Tensor input, int num_groups, Tensor? weight=None, Tensor? bias=None, "
        "float eps=1.0000000000000001e-05, bool cudnn_enabled=True) -> Tensor"),
    op<instance_norm>("aten::instance_norm(Tensor input, Tensor? weight, Tensor? bias, Tensor? "
                      "running_mean, Tensor? running_var, bool use_input_stats, float momentum, "
                      "float eps, bool cudnn_enabled) -> Tensor")
        .with(Trait::Trains),
    op<native_layer_norm>("aten::native_layer_norm(Tensor input, SymInt[] normalized_shape, "
                          "Tensor? weight, Tensor? bias, float eps) -> (Tensor, Tensor, Tensor)")
        .out("out")
        .with(Trait::ExactOut),
    op<native_group_norm>(
        "aten::native_group_norm(Tensor input, Tensor? weight, Tensor? bias, SymInt N, SymInt C, "
        "SymInt HxW, int group, float eps) -> (Tensor, Tensor, Tensor)")
        .out("out")
        .with(Trait::ExactOut),
    op<rms_norm>("aten::rms_norm(Tensor input, SymInt[] normalized_shape, Tensor? weight=None, "
                 "float? eps=None) -> Tensor"),
};

}  // namespace

Tensor layer_norm(const Context& context, Activation input, const Dims& shape,
                  const Parameter& weight, const Parameter& bias, double eps) {
  check_normalized_shape(input.tensor, shape);
  check_parameters(input.tensor, shape, {{"weight", weight}, {"bias", bias}});
  return normalize_rows(context, input, shape, weight, bias, eps, true);
}

SavedStatistics save_statistics(const Context& context, const Tensor& mean, const Tensor& variance,
                                double eps, const Tensor& input, const Parameter& parameter) {
  const Tensor inverse = clone(context, variance);
  for (double& x : std::span(inverse.data<double>(), inverse.numel())) x = 1 / std::sqrt(x + eps);
  const DType dtype = parameter.value_or(input).dtype();
  return {cast(context, mean, dtype), cast(context, inverse, dtype)};
}

}  // namespace litevm::nn

namespace litevm {

extern constinit const OpTable normalization_operators = selected<nn::kRows>();

}  // namespace litevm
