// The quantized_decomposed operators that choose a scale and a zero point to cover a tensor's
// values, or each token's. The arithmetic is float32, and the range always includes 0.

#include "core/copy.h"
#include "core/op_table.h"
#include "ops/executorch/affine.h"
#include "ops/reduction/totals.h"
#include "ops/tensor/checks.h"

namespace litevm::executorch {
namespace {

using reduction::Axes;
using Parameters = std::tuple<Tensor, Tensor>;

struct Choice {
  float scale;
  double zero_point;
};

using Choose = FunctionRef<Choice(float least, float most)>;

// Float64 scales and int64 zero points, one for each range.
Parameters choose_each(const Context& context, const Tensor& input, const Axes& axes,
                       Choose choose) {
  check_floating(input);
  const Tensor least = cast(context, reduction::smallest(context, input, axes), DType::Float32);
  const Tensor most = cast(context, reduction::largest(context, input, axes), DType::Float32);
  const IntSpan shape = least.shape();
  const Tensor scales = context.empty(shape.empty() ? Dims{1} : Dims(shape), DType::Float64);
  const Tensor zero_points = context.empty(scales.shape(), DType::Int64);
  for (int64_t i = 0; i < scales.numel(); ++i) {
    const Choice choice =
        choose(std::min(least.data<float>()[i], 0.0F), std::max(most.data<float>()[i], 0.0F));
    scales.data<double>()[i] = choice.scale;
    zero_points.data<int64_t>()[i] = convert<int64_t>(choice.zero_point);
  }
  return {scales, zero_points};
}

template <bool IsSymmetric>
Parameters choose_for_tensor(Context& context, Activation input, int64_t low, int64_t high,
                             double eps, DType dtype) {
  check_levels({low, high, dtype});
  LITEVM_CHECK(low <= 0 && high >= 0 && low < high,
               "quant_min {} and quant_max {} must differ and include 0", low, high);
  const auto steps = static_cast<float>(high - low);
  const auto finest = static_cast<float>(eps);
  return choose_each(context, input.tensor, Axes::all(), [&](float least, float most) -> Choice {
    LITEVM_CHECK(least <= most, "the input holds NaN");
    if (IsSymmetric) {
      return {std::max(std::max(-least, most) / (steps / 2), finest),
              dtype == DType::UInt8 ? 128.0 : 0.0};
    }
    const float scale = std::max((most - least) / steps, finest);
    const auto first = static_cast<double>(low);
    return {scale,
            std::clamp(first - std::nearbyint(least / scale), first, static_cast<double>(high))};
  });
}

// PyTorch gives both as floats, of the input's dtype unless that is float16.
Parameters choose_for_tokens(Context& context, const Tensor& input, DType dtype) {
  LITEVM_CHECK(dtype == DType::Int8, "tokens can be quantized only to int8, got {}", dtype);
  const auto [scales, zero_points] =
      choose_each(context, input, Axes::of(input, -1, true), [](float least, float most) {
        return Choice{std::max(std::max(-least, most), 1e-5F) / 127, 0};
      });
  const DType real = input.dtype() == DType::Float16 ? DType::Float32 : input.dtype();
  return {cast(context, scales, real), cast(context, zero_points, real)};
}

// As in PyTorch, the levels are int8's whatever the dtype.
Parameters choose_for_tokens_asymmetric(Context& context, const Tensor& input, DType /*dtype*/) {
  constexpr float kLow = -128;
  constexpr float kHigh = 127;
  return choose_each(context, input, Axes::of(input, -1, true), [&](float least, float most) {
    const float scale =
        std::max((most - least) / (kHigh - kLow), std::numeric_limits<float>::epsilon());
    const bool leans_up = (kLow + least / scale) + (kHigh + most / scale) > 0;
    const float zero_point = leans_up ? kLow - least / scale : kHigh - most / scale;
    return Choice{scale, std::nearbyint(std::clamp(zero_point, kLow, kHigh))};
  });
}

constexpr std::array kRows{
    op<choose_for_tensor<false>>(
        "quantized_decomposed::choose_qparams.tensor(Tensor input, int quant_min, int quant_max, "
        "float eps, ScalarType dtype) -> (Tensor, Tensor)")
        .out("Tensor_out"),
    op<choose_for_tensor<true>>(
        "quantized_decomposed::choose_qparams_symmetric.tensor(Tensor input, int quant_min, int "
        "quant_max, float eps, ScalarType dtype) -> (Tensor, Tensor)"),
    op<choose_for_tokens>("quantized_decomposed::choose_qparams_per_token(Tensor input, ScalarType "
                          "dtype) -> (Tensor, Tensor)"),
    op<choose_for_tokens_asymmetric>("quantized_decomposed::choose_qparams_per_token_asymmetric("
                                     "Tensor input, ScalarType dtype) -> (Tensor, Tensor)")
        .out("out"),
};

}  // namespace
}  // namespace litevm::executorch

namespace litevm {

extern constinit const OpTable decomposed_choice_operators = selected<executorch::kRows>();

}  // namespace litevm
