// The quantized_decomposed operators that convert between reals and integers: with one scale for a
// tensor, a channel, a token (a row of the last dimension) or a group within a row.

#include "core/copy.h"
#include "core/op_table.h"
#include "core/schema_text.h"
#include "ops/elementwise/arithmetic.h"
#include "ops/executorch/affine.h"
#include "ops/tensor/reshape.h"

namespace litevm::executorch {
namespace {

using MaybeTensor = std::optional<Tensor>;
using MaybeDType = std::optional<DType>;

void check_stored(const Tensor& input, int64_t low, int64_t high, DType dtype) {
  LITEVM_CHECK(input.dtype() == dtype, "expected a {} input, got {}", dtype, input.dtype());
  check_levels({low, high, dtype});
}

Tensor quantize_tensor(Context& context, Activation input, double scale, int64_t zero_point,
                       int64_t low, int64_t high, DType dtype) {
  LITEVM_CHECK(scale != 0, "the scale is zero");
  return quantize(context, input.tensor, per_tensor(context, scale, zero_point),
                  {low, high, dtype});
}

// As in PyTorch, the range is not looked at.
Tensor dequantize_tensor(Context& context, Activation input, double scale, int64_t zero_point,
                         int64_t /*low*/, int64_t /*high*/, DType dtype, MaybeDType real_dtype) {
  check_stored(input.tensor, 0, 0, dtype);
  return dequantize(context, input.tensor, per_tensor(context, scale, zero_point),
                    real_dtype.value_or(DType::Float32));
}

// The form whose scale and zero point are tensors of one element.
template <auto Function, class... Rest>
Tensor from_tensors(Context& context, Activation input, const Tensor& scale,
                    const Tensor& zero_point, int64_t low, int64_t high, DType dtype,
                    Rest... rest) {
  return Function(context, input, item(scale).to<double>(), item(zero_point).to<int64_t>(), low,
                  high, dtype, rest...);
}

Affine per_channel(Context& context, const Tensor& input, const Tensor& scales,
                   const MaybeTensor& zero_points, int64_t dim) {
  LITEVM_CHECK(input.rank() > 0, "a 0-d tensor has no channels");
  const size_t axis = wrap_dim(dim, input.rank());
  const auto along_axis = [&](const Tensor& values) {
    LITEVM_CHECK(values.numel() == input.size(axis) || values.numel() == 1,
                 "dimension {} of shape {} cannot have scales or zero points of shape {}", axis,
                 input.shape(), values.shape());
    Dims shape(input.rank(), 1);
    shape[axis] = values.numel();
    return reshape(context, values, shape);
  };
  return {along_axis(scales), zero_points ? MaybeTensor(along_axis(*zero_points)) : std::nullopt};
}

Tensor quantize_channels(Context& context, const Tensor& input, const Tensor& scales,
                         const Tensor& zero_points, int64_t axis, int64_t low, int64_t high,
                         DType dtype) {
  return quantize(context, input, per_channel(context, input, scales, zero_points, axis),
                  {low, high, dtype});
}

Tensor dequantize_channels(Context& context, const Tensor& input, const Tensor& scales,
                           const MaybeTensor& zero_points, int64_t axis, int64_t low, int64_t high,
                           DType dtype, MaybeDType real_dtype) {
  check_stored(input, low, high, dtype);
  return dequantize(context, input, per_channel(context, input, scales, zero_points, axis),
                    real_dtype.value_or(DType::Float32));
}

Affine per_token(Context& context, const Tensor& input, const Tensor& scales,
                 const Tensor& zero_points) {
  LITEVM_CHECK(input.rank() > 0, "a 0-d tensor has no tokens");
  Dims shape = input.shape();
  shape.back() = 1;
  const int64_t tokens = count_elements(shape);
  LITEVM_CHECK(scales.numel() == tokens && zero_points.numel() == tokens,
               "shape {} has {} tokens, but got scales {} and zero points {}", input.shape(),
               tokens, scales.shape(), zero_points.shape());
  return {reshape(context, scales, shape), reshape(context, zero_points, shape)};
}

Tensor quantize_tokens(Context& context, const Tensor& input, const Tensor& scales,
                       const Tensor& zero_points, int64_t low, int64_t high, DType dtype) {
  return quantize(context, input, per_token(context, input, scales, zero_points),
                  {low, high, dtype}, Rounding::AfterZeroPoint);
}

Tensor dequantize_tokens(Context& context, const Tensor& input, const Tensor& scales,
                         const Tensor& zero_points, int64_t /*low*/, int64_t /*high*/,
                         DType /*dtype*/, DType real_dtype) {
  return dequantize(context, input, per_token(context, input, scales, zero_points), real_dtype);
}

// A group that is longer than a row is the whole row.
int64_t group_size_in(const Tensor& matrix, int64_t asked) {
  LITEVM_CHECK(matrix.rank() == 2, "expected a matrix, got shape {}", matrix.shape());
  return std::min(asked, matrix.size(1));
}

Tensor quantize_channel_groups(Context& context, const Tensor& input, const Tensor& scales,
                               const Tensor& zero_points, int64_t low, int64_t high, DType dtype,
                               int64_t group_size) {
  const auto [shape, columns] =
      in_groups(context, input.shape(), {scales, zero_points}, group_size_in(input, group_size));
  const Tensor integers = quantize(context, reshape(context, input, shape), columns,
                                   {low, high, dtype}, Rounding::AfterZeroPoint);
  return reshape(context, integers, input.shape());
}

Tensor dequantize_channel_groups(Context& context, const Tensor& input, const Tensor& scales,
                                 const MaybeTensor& zero_points, int64_t /*low*/, int64_t /*high*/,
                                 DType /*dtype*/, int64_t group_size, DType real_dtype) {
  return dequantize_groups(context, input, {scales, zero_points}, group_size_in(input, group_size),
                           real_dtype);
}

Tensor add(Context& context, Activation a, double a_scale, int64_t a_zero_point, int64_t a_low,
           int64_t a_high, Activation b, double b_scale, int64_t b_zero_point, int64_t b_low,
           int64_t b_high, double scale, int64_t zero_point, int64_t low, int64_t high) {
  const DType dtype = a->dtype();
  const Tensor left =
      dequantize_tensor(context, a, a_scale, a_zero_point, a_low, a_high, dtype, {});
  const Tensor right =
      dequantize_tensor(context, b, b_scale, b_zero_point, b_low, b_high, dtype, {});
  const Tensor sum = elementwise::add(context, Activation(left, Activation::Reuse::Allowed), right);
  return quantize_tensor(context, sum, scale, zero_point, low, high, dtype);
}

template <auto Function, Literal Name, Literal Parameters, Literal Rest = "">
constexpr OpRow kConversion =
    op<Function>(kSchema<"quantized_decomposed::", Name, "(Tensor input, ", Parameters,
                         ", int quant_min, int quant_max, ScalarType dtype", Rest, ") -> Tensor">);

constexpr Literal kNumbers = "float scale, int zero_point";
constexpr Literal kTensors = "Tensor scale, Tensor zero_point";
constexpr Literal kOutDType = ", *, ScalarType? out_dtype=None";

constexpr std::array kRows{
    kConversion<quantize_tensor, "quantize_per_tensor", kNumbers>.out("out"),
    kConversion<from_tensors<quantize_tensor>, "quantize_per_tensor.tensor", kTensors>.out("Tensor_out"),
    kConversion<quantize_channels, "quantize_per_channel", "Tensor scales, Tensor zero_points, int axis">.out("out"),
    kConversion<quantize_tokens, "quantize_per_token", "Tensor scales, Tensor zero_points">.out("out"),
    kConversion<quantize_channel_groups, "quantize_per_channel_group", "Tensor scales, Tensor zero_points", ", int group_size">,
    kConversion<dequantize_tensor, "dequantize_per_tensor", kNumbers, kOutDType>.out("out"),
    kConversion<from_tensors<dequantize_tensor, MaybeDType>, "dequantize_per_tensor.tensor", kTensors, kOutDType>.out("Tensor_out"),
    kConversion<dequantize_channels, "dequantize_per_channel", "Tensor scales, Tensor? zero_points, int axis", kOutDType>.out("out"),
    kConversion<dequantize_tokens, "dequantize_per_token", "Tensor scales, Tensor zero_points", ", ScalarType output_dtype">.out("out"),
    kConversion<dequantize_channel_groups, "dequantize_per_channel_group", "Tensor scales, Tensor? zero_points", ", int group_size, ScalarType output_dtype">,
    op<add>("quantized_decomposed::add(Tensor a, float a_scale, int a_zero_point, int a_quant_min, int a_quant_max, Tensor b, float b_scale, int b_zero_point, int b_quant_min, int b_quant_max, float out_scale, int out_zero_point, int out_quant_min, int out_quant_max) -> Tensor").out("out"),
};

}  // namespace
}  // namespace litevm::executorch

namespace litevm {

extern constinit const OpTable decomposed_conversion_operators = selected<executorch::kRows>();

}  // namespace litevm
