// The quantized_decomposed layers whose weights are integers and whose arithmetic is floating:
// embeddings and matrix products.
//
// Scales and zero points are a vector with a value for each row of the weight, or a matrix with one
// for each group within a row.

#include "core/copy.h"
#include "core/op_table.h"
#include "core/schema_text.h"
#include "ops/creation/zeros.h"
#include "ops/executorch/affine.h"
#include "ops/indexing/gather.h"
#include "ops/nn/linear.h"
#include "ops/tensor/reorder.h"
#include "ops/tensor/views.h"

namespace litevm::executorch {
namespace {

using MaybeTensor = std::optional<Tensor>;
using MaybeDType = std::optional<DType>;

// Checks that the three agree, and returns the number of groups in a row.
int64_t count_groups(const Tensor& weight, const Affine& affine) {
  LITEVM_CHECK(
      weight.rank() == 2 && (weight.dtype() == DType::Int8 || weight.dtype() == DType::UInt8),
      "expected a matrix of int8 or uint8 weights, got {} of shape {}", weight.dtype(),
      weight.shape());
  const Tensor& scales = affine.scales;
  LITEVM_CHECK((scales.rank() == 1 || (scales.rank() == 2 && scales.size(1) > 0)) &&
                   scales.size(0) == weight.size(0),
               "weight {} cannot have scales {}", weight.shape(), scales.shape());
  LITEVM_CHECK(!affine.zero_points || affine.zero_points->shape() == scales.shape(),
               "scales {} cannot have zero points {}", scales.shape(), affine.zero_points->shape());
  return scales.rank() == 2 ? scales.size(1) : 1;
}

Tensor rows_at(const Context& context, const Tensor& table, const Tensor& indices) {
  const indexing::Selection rows =
      indexing::select_slices(context, table, 0, indices, ErrorKind::Index);
  return take(context, rows, strides_for(rows.base.shape()));
}

// The int8 values in contiguous bytes that hold two or four each, offset to be positive. The first
// of two is in the high bits, and the first of four in the low bits.
Tensor unpack(const Context& context, const Tensor& packed, int bits) {
  const int per_byte = 8 / bits;
  Dims shape = packed.shape();
  shape.back() = checked_mul(shape.back(), per_byte);
  Tensor result = context.empty(shape, DType::Int8);
  auto* to = result.data<int8_t>();
  for (const uint8_t byte :
       std::span(packed.data<uint8_t>(), static_cast<size_t>(packed.numel()))) {
    for (int i = 0; i < per_byte; ++i) {
      const int shift = bits == 4 ? 4 - 4 * i : 2 * i;
      *to++ = static_cast<int8_t>((byte >> shift & ((1 << bits) - 1)) - (1 << (bits - 1)));
    }
  }
  return result;
}

// Only the rows that are looked up are dequantized.
Tensor look_up(Context& context, int bits, const Tensor& weight, const Affine& affine,
               const Tensor& indices, MaybeDType dtype) {
  const int64_t groups = count_groups(weight, affine);
  const Tensor stored = rows_at(context, weight, indices);
  const Tensor rows = bits == 8 ? stored : unpack(context, stored, bits);
  const int64_t width = rows.shape().back();
  LITEVM_CHECK(width % groups == 0, "a row of {} values cannot be cut into {} groups", width,
               groups);
  Affine chosen{rows_at(context, affine.scales, indices)};
  if (affine.zero_points) chosen.zero_points = rows_at(context, *affine.zero_points, indices);
  return dequantize_groups(context, rows, chosen, width / groups,
                           dtype.value_or(affine.scales.dtype()));
}

template <int Bits>
Tensor embedding_as(Context& context, const Tensor& weight, const Tensor& scales,
                    const MaybeTensor& zero_points, int64_t /*low*/, int64_t /*high*/,
                    const Tensor& indices, MaybeDType dtype) {
  return look_up(context, Bits, weight, {scales, zero_points}, indices, dtype);
}

template <int Bits>
Tensor embedding(Context& context, const Tensor& weight, const Tensor& scales,
                 const MaybeTensor& zero_points, int64_t /*low*/, int64_t /*high*/,
                 const Tensor& indices) {
  return look_up(context, Bits, weight, {scales, zero_points}, indices, std::nullopt);
}

// The last group of a row may be shorter than the others.
Tensor real_weight(Context& context, const Tensor& weight, const Affine& affine, DType dtype) {
  const int64_t groups = count_groups(weight, affine);
  if (weight.numel() == 0) return context.empty(weight.shape(), dtype);
  const int64_t width = weight.size(1);
  const int64_t group_size = (width - 1) / groups + 1;
  if (width % groups == 0) return dequantize_groups(context, weight, affine, group_size, dtype);
  const Tensor padded = zeros(context, {weight.size(0), group_size * groups}, weight.dtype());
  copy_into(context, narrow(padded, 1, 0, width), weight);
  return narrow(dequantize_groups(context, padded, affine, group_size, dtype), 1, 0, width);
}

// input @ weight.T, for weights that are already in the dtype of the arithmetic.
Tensor product(const Context& context, const Tensor& input, const Tensor& weight, DType dtype) {
  return cast(context,
              nn::linear(context, cast(context, input, weight.dtype()), weight, std::nullopt),
              dtype);
}

Tensor mixed_linear(Context& context, const Tensor& input, const Tensor& weight,
                    const Tensor& scales, const MaybeTensor& zero_points, MaybeDType dtype) {
  const Tensor reals =
      real_weight(context, weight, {scales, zero_points}, arithmetic_dtype(input.dtype()));
  return product(context, input, reals, dtype.value_or(input.dtype()));
}

Tensor mixed_mm(Context& context, const Tensor& input, const Tensor& weight, const Tensor& scales,
                const MaybeTensor& zero_points) {
  const Tensor reals =
      real_weight(context, weight, {scales, zero_points}, arithmetic_dtype(input.dtype()));
  return product(context, input, transpose(reals, 0, 1), input.dtype());
}

constexpr Literal kTable =
    "(Tensor weight, Tensor weight_scales, Tensor? weight_zero_points, int weight_quant_min, "
    "int weight_quant_max, Tensor indices";

template <int Bits, Literal Name>
constexpr std::array kEmbedding{
    op<embedding<Bits>>(kSchema<Name, kTable, ") -> Tensor">).out("out"),
    op<embedding_as<Bits>>(
        kSchema<Name, ".dtype", kTable, ", *, ScalarType? dtype=None) -> Tensor">)
        .out("dtype_out")
        .with(Trait::DtypeFromOut),
};

constexpr std::array kProducts{
    op<mixed_mm>("quantized_decomposed::mixed_mm(Tensor input, Tensor weight, Tensor "
                 "weight_scales, Tensor? weight_zero_points) -> Tensor")
        .out("out"),
    op<mixed_linear>("quantized_decomposed::mixed_linear(Tensor input, Tensor weight, Tensor "
                     "weight_scales, Tensor? weight_zero_points, ScalarType? dtype=None) -> Tensor")
        .out("out")
        .with(Trait::DtypeFromOut),
};

constexpr auto kRows = join(kEmbedding<8, "quantized_decomposed::embedding_byte">,
                            kEmbedding<4, "quantized_decomposed::embedding_4bit">,
                            kEmbedding<2, "quantized_decomposed::embedding_2bit">, kProducts);

}  // namespace
}  // namespace litevm::executorch

namespace litevm {

extern constinit const OpTable decomposed_layer_operators = selected<executorch::kRows>();

}  // namespace litevm
