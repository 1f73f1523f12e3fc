#include "ops/quantized/integer_layer.h"

#include <cmath>

#include "core/copy.h"
#include "ops/kernels/int8_conversion.h"
#include "ops/tensor/views.h"

namespace litevm::quantized {
namespace {

// Turns qint8 into the quint8 that is 128 greater, or back.
void flip_signs(const void* from, int64_t count, void* to) {
  const auto* bytes = static_cast<const uint8_t*>(from);
  std::transform(bytes, bytes + count, static_cast<uint8_t*>(to),
                 [](uint8_t byte) { return byte ^ 128; });
}

float checked_scale(float scale) {
  LITEVM_CHECK(std::isnormal(scale) && scale > 0,
               "the requantization scale must be finite and positive, got {}", scale);
  return scale;
}

std::array<float, 2> range_of(const Context& context, const Tensor& real) {
  LITEVM_CHECK(real.dtype() == DType::Float32, "expected a float32 tensor, got {}", real.dtype());
  if (real.numel() == 0) return {0, 0};
  const Tensor dense = is_dense(real.shape(), real.strides()) ? real : contiguous(context, real);
  return kernels::find_range(context.simd(), dense.data<float>(), real.numel());
}

}  // namespace

IntegerLayer::IntegerLayer(const Context& context, const Tensor& weight,
                           const std::optional<Tensor>& bias, int64_t groups, bool is_transposed)
    : weight_(alias(weight)) {
  LITEVM_CHECK(weight.dtype() == DType::QInt8 && weight.rank() >= 2 && weight.numel() > 0,
               "expected qint8 weights that are not empty, got {} of shape {}", weight.dtype(),
               weight.shape());
  LITEVM_CHECK(groups > 0 && weight.size(0) % groups == 0,
               "weights of shape {} cannot be split into {} groups", weight.shape(), groups);
  shape_ = {groups,         weight.size(0) / groups,
            weight.size(1), count_elements(weight.shape().subspan(2)),
            is_transposed,  weight.rank() > 2 ? weight.shape().back() : 1};
  if (is_transposed) std::swap(shape_.outputs, shape_.inputs);

  const int64_t channels = output_channels();
  bias_ = context.empty({channels}, DType::Float32);
  if (bias) {
    LITEVM_CHECK(bias->dtype() == DType::Float32 && bias->shape() == bias_.shape(),
                 "expected a float32 bias of shape {}, got {} of shape {}", bias_.shape(),
                 bias->dtype(), bias->shape());
    copy_into(context, bias_, *bias);
  } else {
    fill(context, bias_, 0.0);
  }

  scales_ = context.empty({channels}, DType::Float64);
  zero_points_ = context.empty({channels}, DType::Int32);
  const Quantization& quantization = quantization_of(weight);
  if (quantization.axis) {
    LITEVM_CHECK(
        quantization.axis == (is_transposed ? 1 : 0) && quantization.scales.numel() == channels &&
            is_integer(quantization.zero_points.dtype()),
        "expected a scale and an integer zero point for each of {} output channels", channels);
    for (const int64_t zero_point : quantization.zero_points.to_vector<int64_t>())
      check_zero_point(zero_point, DType::QInt8);
    copy_into(context, scales_, quantization.scales);
    copy_into(context, zero_points_, quantization.zero_points);
  } else {
    const QParams qparams = qparams_of(weight);
    fill(context, scales_, qparams.scale);
    fill(context, zero_points_, qparams.zero_point);
  }
  const int32_t* zero_points = zero_points_.data<int32_t>();
  if (std::count(zero_points, zero_points + channels, 0) == channels) zero_points_ = {};
  narrow_scales_ = context.empty({channels}, DType::Float32);
  copy_into(context, narrow_scales_, scales_);
  scale_range_ = range_of(context, narrow_scales_);
}

const kernels::PackedInt8Filter& IntegerLayer::packed(const Context& context,
                                                      kernels::Int8Method method) const {
  const std::scoped_lock lock(mutex_);
  std::optional<kernels::PackedInt8Filter>& filter = packed_[static_cast<size_t>(method)];
  if (filter) return *filter;
  Tensor dense = as_integers(weight_);
  const bool taps_adjoin = !shape_.is_transposed && dense.is_contiguous();
  if (!taps_adjoin) {
    // The weights as [group, output, window..., input].
    const size_t output_axis = shape_.is_transposed ? 1 : 0;
    Dims shape{shape_.groups, shape_.outputs};
    Dims strides{shape_.groups == 1 ? 0 : weight_.size(0) / shape_.groups * weight_.stride(0),
                 weight_.stride(output_axis)};
    shape.append(weight_.shape().begin() + 2, weight_.shape().end());
    strides.append(weight_.strides().begin() + 2, weight_.strides().end());
    shape.push_back(shape_.inputs);
    strides.push_back(weight_.stride(1 - output_axis));
    dense = contiguous(context, dense.view_with(shape, strides, weight_.offset()));
  }
  const int32_t* zero_points = zero_points_.defined() ? zero_points_.data<int32_t>() : nullptr;
  filter = kernels::pack_int8_filter(context, shape_,
                                     {dense.data<int8_t>(), zero_points, taps_adjoin}, method);
  if (is_dense(weight_.shape(), weight_.strides()))
    storage_of(weight_).drop_pages(weight_.raw_data(), weight_.numel());
  return *filter;
}

void IntegerLayer::convolve(const Context& context, const Geometry& geometry,
                            const kernels::Int8Output& output) const {
  const kernels::Int8Method method =
      kernels::choose_int8_method(context.simd(), shape_, zero_points_.defined(), geometry, output);
  kernels::convolve_int8(context, packed(context, method), geometry, output);
}

IntegerLayer::Requantization IntegerLayer::requantization(const Context& context,
                                                          double input_scale, double output_scale,
                                                          bool is_signed) const {
  const std::scoped_lock lock(mutex_);
  if (usual_ && usual_->input_scale == input_scale && usual_->output_scale == output_scale &&
      usual_->is_signed == is_signed)
    return *usual_;
  const int64_t channels = output_channels();
  const Lifetime lifetime = usual_ ? Lifetime::Call : Lifetime::Program;
  Requantization result{input_scale, output_scale, is_signed,
                        context.allocate(channels * sizeof(float), lifetime),
                        context.allocate(channels * sizeof(int32_t), lifetime)};
  const double* weight_scales = scales_.data<double>();
  const float* real_bias = bias_.data<float>();
  const auto divisor = static_cast<float>(output_scale);
  for (int64_t c = 0; c < channels; ++c) {
    const float product = static_cast<float>(weight_scales[c]) * static_cast<float>(input_scale);
    // PyTorch gives qint8 to XNNPACK, which divides.
    result.scales->as<float>()[c] =
        checked_scale(is_signed ? product / divisor : product * (1 / divisor));
    result.biases->as<int32_t>()[c] = static_cast<int32_t>(
        quantize_value(real_bias[c], DType::QInt32, {weight_scales[c] * input_scale, 0}));
  }
  if (!usual_) usual_ = result;
  return result;
}

void IntegerLayer::run(const Context& context, const Tensor& input, Geometry geometry,
                       bool rectifies, const Tensor& output) const {
  const bool is_signed = input.dtype() == DType::QInt8;
  LITEVM_CHECK(is_signed || input.dtype() == DType::QUInt8,
               "expected a quint8 or qint8 input, got {}", input.dtype());
  const QParams from = qparams_of(input);
  const QParams to = qparams_of(output);
  if (output.numel() == 0) return;

  const Requantization rule = requantization(context, from.scale, to.scale, is_signed);
  const int32_t shift = is_signed ? 128 : 0;
  const Tensor source = is_signed ? context.empty({input.numel()}, DType::UInt8) : input;
  if (is_signed) flip_signs(input.raw_data(), input.numel(), source.raw_data());
  geometry.data = static_cast<const uint8_t*>(source.raw_data());
  geometry.zero_point = static_cast<int32_t>(from.zero_point) + shift;
  const int32_t zero_point = static_cast<int32_t>(to.zero_point) + shift;
  convolve(context, geometry,
           {.scales = rule.scales->as<float>(),
            .bytes = static_cast<uint8_t*>(output.raw_data()),
            .bias = rule.biases->as<int32_t>(),
            .zero_point = zero_point,
            .low = rectifies ? zero_point : 0});
  if (is_signed) flip_signs(output.raw_data(), output.numel(), output.raw_data());
}

void IntegerLayer::run_to_reals(const Context& context, const Tensor& input, Geometry geometry,
                                bool rectifies, const Tensor& output) const {
  if (output.numel() == 0) return;
  const QParams from = qparams_of(input);
  const auto factor = static_cast<float>(from.scale);
  for (const float extreme : scale_range_) checked_scale(extreme * factor);
  geometry.data = static_cast<const uint8_t*>(input.raw_data());
  geometry.zero_point = static_cast<int32_t>(from.zero_point);
  convolve(context, geometry,
           {.scales = narrow_scales_.data<float>(),
            .reals = output.data<float>(),
            .real_bias = bias_.data<float>(),
            .rectifies = rectifies,
            .factor = factor});
}

QParams choose_qparams(const Context& context, const Tensor& real, DType dtype) {
  // PyTorch keeps scales normal in float16.
  constexpr float kSmallestScale = 6.1e-5F;
  auto [least, most] = range_of(context, real);
  LITEVM_CHECK(least <= most, "cannot choose quantization parameters for a tensor that holds NaN");
  least = std::min(least, 0.0F);
  most = std::max(most, 0.0F);
  const auto low = static_cast<double>(limits_of(dtype).low);
  const auto high = static_cast<double>(limits_of(dtype).high);

  double scale = (static_cast<double>(most) - least) / (high - low);
  const auto narrow = static_cast<float>(scale);
  if (narrow == 0 || std::isinf(1 / narrow)) scale = 0.1;
  if (scale < kSmallestScale) {
    const float span = kSmallestScale * static_cast<float>(high - low);
    if (least == 0) {
      most = span;
    } else if (most == 0) {
      least = -span;
    } else {
      least *= kSmallestScale / narrow;
      most *= kSmallestScale / narrow;
    }
    scale = kSmallestScale;
  }

  // Either end of the range fixes the zero point, and they round differently.
  const bool from_below =
      std::abs(low) - std::abs(least / scale) < std::abs(high) - std::abs(most / scale);
  const double zero_point = from_below ? low - least / scale : high - most / scale;
  LITEVM_CHECK(!std::isinf(scale), "cannot choose quantization parameters for an infinite range");
  return {scale, static_cast<int64_t>(std::nearbyint(std::clamp(zero_point, low, high)))};
}

Tensor quantize_dynamically(const Context& context, const Tensor& real, DType dtype) {
  return quantize(context, real, dtype, choose_qparams(context, real, dtype));
}

}  // namespace litevm::quantized
