// Activations of quantized tensors. For eight bits each is a clamp or a table.

#include <numbers>

#include "core/copy.h"
#include "ops/quantized/levels.h"
#include "ops/quantized/plain_forms.h"
#include "ops/tensor/reorder.h"

namespace litevm::quantized {
namespace {

using Function = FunctionRef<float(float)>;
using Bound = std::optional<Scalar>;

Tensor relu(Context& context, Activation self) {
  return clamp_levels(context, self,
                      {qparams_of(self.tensor).zero_point, limits_of(self->dtype()).high});
}

// PyTorch's QNNPACK kernel labels a channels-last result as contiguous, which scrambles it. This
// gives what its other engines do.
Tensor clamp(Context& context, Activation self, const Bound& min, const Bound& max) {
  LITEVM_CHECK(min || max, "At least one of 'min' or 'max' must not be None");
  const QParams qparams = qparams_of(self.tensor);
  Limits limits = limits_of(self->dtype());
  if (min) limits.low = quantize_value(min->to<float>(), self->dtype(), qparams);
  if (max) limits.high = quantize_value(max->to<float>(), self->dtype(), qparams);
  return clamp_levels(context, self, limits);
}

Tensor hardtanh(Context& context, Activation self, const Scalar& min, const Scalar& max) {
  return clamp(context, self, min, max);
}

Tensor relu6(Context& context, Activation self) {
  return clamp(context, self, 0, 6);
}

Tensor relu6_or_in_place(Context& context, const Tensor& self, bool in_place) {
  if (!in_place) return relu6(context, self);
  copy_into(context, self, relu6(context, {self, Activation::Reuse::Intended}));
  return self;
}

// QNNPACK's tables add the zero point before they round. It has them only for quint8.
Tensor map_with_engine(Context& context, Activation self, QParams result, Function function) {
  if (self->dtype() != DType::QUInt8) return map_reals(context, self, result, function);
  const QParams input = qparams_of(self.tensor);
  const float inverse = 1 / static_cast<float>(result.scale);
  return map_levels(context, self, result, [&](int64_t level) {
    const float steps = function(dequantize_value(level, input)) * inverse;
    return round_to_level(steps + static_cast<float>(result.zero_point), DType::QUInt8, 0);
  });
}

// Parameters that spread [0, 1) over the levels. For qint32 PyTorch uses only the upper half.
QParams unit_interval(DType dtype) {
  if (dtype == DType::QInt32) return {0x1p-32, 0};
  return {0x1p-8, limits_of(dtype).low};
}

Tensor sigmoid_as(Context& context, Activation self, double scale, int64_t zero_point) {
  const QParams input = qparams_of(self.tensor);
  const QParams result{scale, zero_point};
  const bool uses_engine = self->dtype() == DType::QUInt8 && result == unit_interval(DType::QUInt8);
  return map_levels(context, self, result, [&](int64_t level) {
    const float power = std::exp(-dequantize_value(level, input));
    const float real = uses_engine ? 1 / (1 + power) : static_cast<float>(1 / (1.0 + power));
    return quantize_value(real, self->dtype(), result);
  });
}

Tensor sigmoid(Context& context, Activation self) {
  const QParams result = unit_interval(self->dtype());
  return sigmoid_as(context, self, result.scale, result.zero_point);
}

Tensor tanh(Context& context, Activation self) {
  const DType dtype = self->dtype();
  const QParams result{2 * unit_interval(dtype).scale, dtype == DType::QUInt8 ? 128 : 0};
  return map_with_engine(context, self, result, [](float x) { return std::tanh(x); });
}

Tensor hardsigmoid(Context& context, Activation self) {
  return map_with_engine(context, self, unit_interval(self->dtype()),
                         [](float x) { return std::clamp(x + 3, 0.0F, 6.0F) / 6; });
}

Tensor hardswish(Context& context, Activation self, double scale, int64_t zero_point) {
  return map_with_engine(context, self, {scale, zero_point},
                         [](float x) { return x * std::clamp(x + 3, 0.0F, 6.0F) / 6; });
}

Tensor gelu(Context& context, Activation self, const std::string& approximate) {
  const bool by_tanh = approximate == "tanh";
  LITEVM_CHECK(by_tanh || approximate == "none",
               "approximate argument must be either none or tanh");
  constexpr float kRootOfHalf = std::numbers::sqrt2_v<float> / 2;
  constexpr auto kSlope = static_cast<float>(std::numbers::sqrt2 * std::numbers::inv_sqrtpi);
  QParams result = qparams_of(self.tensor);
  result.scale = static_cast<float>(result.scale);
  return map_reals(context, self, result, [&](float x) {
    const float sign =
        by_tanh ? std::tanh(kSlope * (x + 0.044715F * (x * x * x))) : std::erf(x * kRootOfHalf);
    return x * 0.5F * (1 + sign);
  });
}

// PyTorch ignores `in_place`.
Tensor leaky_relu_as(Context& context, Activation self, const Scalar& slope, bool /*in_place*/,
                     double scale, int64_t zero_point) {
  const auto factor = slope.to<float>();
  return map_reals(context, self, {scale, zero_point},
                   [&](float x) { return x > 0 ? x : x * factor; });
}

Tensor leaky_relu(Context& context, Activation self, const Scalar& slope) {
  const QParams qparams = qparams_of(self.tensor);
  return leaky_relu_as(context, self, slope, false, qparams.scale, qparams.zero_point);
}

Tensor threshold(Context& context, Activation self, const Scalar& bound, const Scalar& value) {
  return map_reals(context, self, qparams_of(self.tensor),
                   [&](float x) { return x > bound.to<float>() ? x : value.to<float>(); });
}

Tensor elu(Context& context, const Tensor& self, double output_scale, int64_t zero_point,
           const Scalar& alpha, const Scalar& scale, const Scalar& input_scale) {
  return contiguous(context, map_reals(context, self, {output_scale, zero_point}, [&](float x) {
                      const float negative =
                          std::expm1(x * input_scale.to<float>()) * alpha.to<float>();
                      return (x > 0 ? x : negative) * scale.to<float>();
                    }));
}

Tensor celu(Context& context, const Tensor& self, double scale, int64_t zero_point,
            const Scalar& alpha) {
  LITEVM_CHECK(alpha.to<double>() != 0, "ZeroDivisionError: alpha cannot be 0 for CELU");
  return elu(context, self, scale, zero_point, alpha, 1, 1 / alpha.to<double>());
}

Tensor prelu_as(Context& context, const Tensor& self, const Tensor& weight, double scale,
                int64_t zero_point) {
  const QParams input = qparams_of(self);
  const QParams slope = qparams_of(weight);
  const DType dtype = self.dtype();
  check_zero_point(zero_point, dtype);
  LITEVM_CHECK(self.rank() > 0, "a zero-dim input tensor is not allowed");
  LITEVM_CHECK(weight.dtype() == dtype, "expected a {} weight, got {}", dtype, weight.dtype());
  Tensor slopes = weight;
  if (weight.rank() != self.rank()) {
    Dims shape(self.rank(), 1);
    shape[std::min<size_t>(1, self.rank() - 1)] = weight.numel();
    slopes = contiguous(context, weight);
    slopes = slopes.view_with(shape, strides_for(shape), slopes.offset());
  }
  Tensor result =
      empty_quantized(context, self.shape(), dtype, {scale, zero_point}, apparent_format(self));
  // Positive values are multiplied by the weight's nearest level to 1.
  const int64_t one = quantize_value(1, dtype, slope);
  const float factor = static_cast<float>(input.scale) * static_cast<float>(slope.scale) *
                       (1 / static_cast<float>(scale));
  combine_levels(context, result, self, slopes, [&](int64_t level, int64_t weight_level) {
    const int64_t steps = level - input.zero_point;
    const int64_t by = (steps > 0 ? one : weight_level) - slope.zero_point;
    return round_to_level(static_cast<float>(steps) * static_cast<float>(by) * factor, dtype,
                          zero_point);
  });
  return result;
}

Tensor prelu(Context& context, const Tensor& self, const Tensor& weight) {
  LITEVM_CHECK(weight.rank() <= 1, "expected a scalar or 1-D weight, got shape {}", weight.shape());
  const QParams qparams = qparams_of(self);
  return prelu_as(context, self, weight, qparams.scale, qparams.zero_point);
}

// QNNPACK's softmax of each row of a contiguous quint8 tensor, in integers.
Tensor softmax_of_rows(Context& context, const Tensor& rows) {
  const int64_t length = rows.shape().back();
  const auto scale = static_cast<float>(qparams_of(rows).scale);
  LITEVM_CHECK(scale > 0 && std::isfinite(scale), "expected a positive scale, got {}", scale);
  // Small enough that neither a sum nor a value times 256 overflows.
  const double top = std::min(UINT32_MAX / static_cast<double>(length), 0x1p23 - 1);
  std::array<uint64_t, 256> weights{};  // By the distance below a row's greatest level.
  for (size_t below = 0; below < weights.size(); ++below)
    weights[below] = std::llrint(top * std::exp(-static_cast<double>(below) * scale));

  Tensor result = empty_quantized(context, rows.shape(), rows.dtype(), unit_interval(rows.dtype()));
  context.parallel_ranges(rows.numel() / length, 8192 / length, [&](int64_t begin, int64_t end) {
    for (int64_t row = begin; row < end; ++row) {
      const uint8_t* from = bytes_of(rows) + row * length;
      uint8_t* to = writable_bytes_of(result) + row * length;
      const uint8_t most = *std::max_element(from, from + length);
      uint64_t sum = 0;
      for (int64_t i = 0; i < length; ++i) sum += weights[most - from[i]];
      sum = std::max<uint64_t>(sum, 1);
      for (int64_t i = 0; i < length; ++i) {
        const uint64_t level = (weights[most - from[i]] * 256 + sum / 2) / sum;
        to[i] = static_cast<uint8_t>(std::min<uint64_t>(level, 255));
      }
    }
  });
  return result;
}

Tensor softmax(Context& context, const Tensor& self, int64_t dim, double scale,
               int64_t zero_point) {
  const QParams result{scale, zero_point};
  if (self.dtype() != DType::QUInt8 || is_per_channel(self) || self.rank() == 0 ||
      self.numel() == 0 || result != unit_interval(DType::QUInt8)) {
    const Tensor real = call_plain(context, plain<"aten::softmax.int">(),
                                   {dequantize(context, self), dim, Value()});
    return quantize(context, real, self.dtype(), result);
  }
  const size_t axis = wrap_dim(dim, self.rank());
  const Tensor rows = contiguous(context, transpose(self, dim, -1));
  Tensor shares = transpose(softmax_of_rows(context, rows), dim, -1);
  return self.stride(axis) == 1 ? contiguous(context, shares, apparent_format(self)) : shares;
}

// PyTorch's does nothing, even in training.
Tensor dropout(const Tensor& self, double /*scale*/, int64_t /*zero_point*/, const Scalar& /*p*/,
               bool /*training*/) {
  quantization_of(self);
  return self;
}

constexpr std::array kRows{
    for_quantized<relu>("aten::relu"),
    for_quantized<relu6>("aten::relu6"),
    for_quantized<hardtanh>("aten::hardtanh"),
    for_quantized<clamp>("aten::clamp"),
    for_quantized<clamp>("aten::clip"),
    for_quantized<sigmoid>("aten::sigmoid"),
    for_quantized<tanh>("aten::tanh"),
    for_quantized<hardsigmoid>("aten::hardsigmoid"),
    for_quantized<gelu>("aten::gelu"),
    for_quantized<leaky_relu>("aten::leaky_relu"),
    for_quantized<threshold>("aten::threshold"),
    for_quantized<prelu>("aten::prelu"),

    // PyTorch's schema does not admit that this may write its argument.
    op<relu6_or_in_place>("quantized::relu6(Tensor(a!) qx, bool inplace=False) -> Tensor(a!)"),
    op<clamp>("quantized::clamp(Tensor qx, Scalar? min=None, Scalar? max=None) -> Tensor qy"),
    op<threshold>("quantized::threshold(Tensor qx, Scalar threshold, Scalar value) -> Tensor qy"),
    op<sigmoid_as>(
        "quantized::sigmoid(Tensor qx, float output_scale, int output_zero_point) -> Tensor"),
    op<hardswish>(
        "quantized::hardswish(Tensor input, float output_scale, int output_zero_point) -> Tensor"),
    op<leaky_relu_as>("quantized::leaky_relu(Tensor qx, Scalar negative_slope, bool inplace, "
                      "float output_scale, int output_zero_point) -> Tensor"),
    op<elu>("quantized::elu(Tensor self, float output_scale, int output_zero_point, "
            "Scalar alpha=1, Scalar scale=1, Scalar input_scale=1) -> Tensor"),
    op<celu>("quantized::celu(Tensor self, float output_scale, int output_zero_point, "
             "Scalar alpha=1) -> Tensor"),
    op<prelu_as>("quantized::prelu(Tensor qx, Tensor weight, float output_scale, "
                 "int output_zero_point) -> Tensor"),
    op<softmax>("quantized::softmax(Tensor qx, int dim, float output_scale, "
                "int output_zero_point) -> Tensor"),
    op<dropout>("quantized::dropout(Tensor self, float output_scale, int output_zero_point, "
                "Scalar p=0.5, bool training=False) -> Tensor")
        .with(Trait::MayReturnInput),
};

}  // namespace
}  // namespace litevm::quantized

namespace litevm {

extern constinit const OpTable quantized_activation_operators = selected<quantized::kRows>();

}  // namespace litevm
