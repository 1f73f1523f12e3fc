// The operators that make quantized tensors, take them apart, and report their parameters.

#include "core/copy.h"
#include "core/op_table.h"
#include "ops/creation/factory.h"
#include "ops/quantized/integer_layer.h"
#include "ops/tensor/slices.h"

namespace litevm::quantized {
namespace {

using Tensors = std::vector<Tensor>;
using creation::MaybeDType;
using creation::MaybeFormat;

Tensor quantize_per_tensor(Context& context, const Tensor& self, double scale, int64_t zero_point,
                           DType dtype) {
  return quantize(context, self, dtype, QParams{scale, zero_point});
}

Tensor quantize_by_tensors(Context& context, const Tensor& self, const Tensor& scale,
                           const Tensor& zero_point, DType dtype) {
  return quantize(context, self, dtype,
                  QParams{item(scale).to<double>(), item(zero_point).to<int64_t>()});
}

Tensors quantize_each(Context& context, const Tensors& tensors, const Tensor& scales,
                      const Tensor& zero_points, DType dtype) {
  const auto entry = [&](const Tensor& list, int64_t index) {
    LITEVM_CHECK_AS(Index, list.rank() > 0 && index < list.size(0),
                    "expected parameters for {} tensors, got shape {}", tensors.size(),
                    list.shape());
    return select(list, 0, index);
  };
  Tensors results;
  for (int64_t i = 0; i < std::ssize(tensors); ++i) {
    results.push_back(
        quantize_by_tensors(context, tensors[i], entry(scales, i), entry(zero_points, i), dtype));
  }
  return results;
}

// Like qnnpack, this and choose() ignore reduce_range.
Tensor quantize_dynamic(Context& context, const Tensor& self, DType dtype, bool /*reduce_range*/) {
  if (dtype == DType::Float16) return contiguous(context, self, dtype);
  LITEVM_CHECK(dtype == DType::QUInt8 || dtype == DType::QInt8,
               "expected quint8, qint8 or float16, got {}", dtype);
  LITEVM_CHECK(self.numel() > 0, "an empty tensor has no range");
  return quantize_dynamically(context, self, dtype);
}

std::tuple<double, int64_t> choose(Context& context, const Tensor& self, bool /*reduce_range*/) {
  LITEVM_CHECK(self.numel() > 0, "an empty tensor has no range");
  const QParams qparams =
      choose_qparams(context, cast(context, self, DType::Float32), DType::QUInt8);
  return {qparams.scale, qparams.zero_point};
}

Tensor quantize_per_channel(Context& context, const Tensor& self, const Tensor& scales,
                            const Tensor& zero_points, int64_t axis, DType dtype) {
  return quantize(context, self, dtype,
                  per_channel(context, self.shape(), scales, zero_points, axis));
}

Tensor to_real(Context& context, const Tensor& self) {
  return is_quantized(self.dtype()) ? dequantize(context, self)
                                    : cast(context, self, DType::Float32);
}

Tensors each_to_real(Context& context, const Tensors& tensors) {
  Tensors results;
  for (const Tensor& each : tensors) results.push_back(to_real(context, each));
  return results;
}

// A list of tensors, or a tuple whose other items pass through.
Value any_to_real(Context& context, const Value& value) {
  using List = detail::Boxing<Tensors>;
  if (value.is_list()) return List::box(each_to_real(context, List::unbox(context, value)));
  std::vector<Value> items = value.as_tuple().items();
  for (Value& each : items) {
    if (each.is_tensor()) each = to_real(context, detail::Boxing<Tensor>::unbox(context, each));
  }
  return Value::tuple(std::move(items));
}

double scale_of(const Tensor& self) {
  return qparams_of(self).scale;
}

int64_t zero_point_of(const Tensor& self) {
  return qparams_of(self).zero_point;
}

const Quantization& channels_of(const Tensor& self) {
  LITEVM_CHECK(is_per_channel(self), "expected a tensor that is quantized per channel");
  return quantization_of(self);
}

// A copy, because other threads may share the parameters.
template <Tensor Quantization::*Part>
Tensor channel_parameters(Context& context, const Tensor& self) {
  return clone(context, channels_of(self).*Part);
}

int64_t channel_axis(const Tensor& self) {
  return static_cast<int64_t>(channels_of(self).axis.value_or(0));
}

int64_t scheme_of(const Tensor& self) {
  enum Scheme : uint8_t { PerTensor = 0, PerChannel = 1, PerChannelFloat = 4 };
  if (!is_per_channel(self)) return PerTensor;
  return is_floating(quantization_of(self).zero_points.dtype()) ? PerChannelFloat : PerChannel;
}

Tensor copy_in_own_format(const Context& context, const Tensor& tensor) {
  return clone(context, tensor, suggest_format(tensor.shape(), tensor.strides()));
}

Tensor int_repr(Context& context, const Tensor& self) {
  if (self.dtype() != DType::QUInt4x2) return copy_in_own_format(context, as_integers(self));
  LITEVM_CHECK(is_dense(self.shape(), self.strides()) && self.offset() % 2 == 0,
               "not implemented for strided {} tensors", self.dtype());
  Tensor bytes = context.empty({(self.numel() + 1) / 2}, DType::UInt8);
  std::copy_n(static_cast<const uint8_t*>(self.raw_data()), bytes.numel(), bytes.data<uint8_t>());
  return bytes;
}

Tensor with_quantization(Tensor tensor, Quantization quantization) {
  LITEVM_CHECK(is_quantized(tensor.dtype()), "expected a quantized dtype, got {}", tensor.dtype());
  TensorImpl::of(tensor).quantization = std::make_shared<Quantization>(std::move(quantization));
  return tensor;
}

Tensor make_per_tensor(Context& context, const Tensor& self, double scale, int64_t zero_point) {
  return as_quantized(copy_in_own_format(context, self), {scale, zero_point});
}

Tensor make_per_channel(Context& context, const Tensor& self, const Tensor& scales,
                        const Tensor& zero_points, int64_t axis) {
  return with_quantization(as_quantized(clone(context, self, MemoryFormat::Contiguous), {}),
                           per_channel(context, self.shape(), scales, zero_points, axis));
}

// Zeroed, so that no result depends on what the memory last held.
Tensor blank(const Context& context, IntSpan shape, DType dtype, MaybeFormat format,
             Quantization quantization) {
  Tensor result = context.empty(shape, dtype, format.value_or(MemoryFormat::Contiguous));
  std::fill_n(storage_of(result).data(), storage_of(result).size(), std::byte{0});
  return with_quantization(std::move(result), std::move(quantization));
}

Tensor empty_per_tensor(Context& context, const Dims& size, MaybeDType dtype, creation::Strided,
                        creation::OnCpu, creation::Unpinned, double scale, int64_t zero_point,
                        MaybeFormat format) {
  return blank(context, size, dtype.value_or(DType::Float32), format, {scale, zero_point});
}

Tensor empty_per_channel(Context& context, const Dims& size, const Tensor& scales,
                         const Tensor& zero_points, int64_t axis, MaybeDType dtype,
                         creation::Strided, creation::OnCpu, creation::Unpinned,
                         MaybeFormat format) {
  return blank(context, size, dtype.value_or(DType::Float32), format,
               per_channel(context, size, scales, zero_points, axis));
}

Tensor empty_as(Context& context, const Dims& size, const Tensor& like, MaybeDType dtype,
                creation::Strided, creation::OnCpu, creation::Unpinned, MaybeFormat format) {
  const Quantization& source = quantization_of(like);
  return blank(context, size, dtype.value_or(like.dtype()), format,
               source.axis ? per_channel(context, size, source.scales, source.zero_points,
                                         channel_axis(like))
                           : source);
}

constexpr OpRow with_out(OpRow row, std::string_view overload = "out") {
  return row.out(overload).with(Trait::ExactOut);
}

constexpr std::array kRows{
    with_out(op<quantize_per_tensor>(
        "aten::quantize_per_tensor(Tensor self, float scale, int zero_point, "
        "ScalarType dtype) -> Tensor")),
    with_out(op<quantize_by_tensors>(
                 "aten::quantize_per_tensor.tensor_qparams(Tensor self, Tensor scale, "
                 "Tensor zero_point, ScalarType dtype) -> Tensor"),
             "tensor_qparams_out"),
    op<quantize_each>("aten::quantize_per_tensor.tensors(Tensor[] tensors, Tensor scales, Tensor "
                      "zero_points, ScalarType dtype) -> Tensor[]"),
    with_out(op<quantize_dynamic>(
                 "aten::quantize_per_tensor_dynamic(Tensor self, ScalarType dtype, bool "
                 "reduce_range) -> Tensor"))
        .with(Trait::MayReturnInput),
    with_out(
        op<quantize_per_channel>("aten::quantize_per_channel(Tensor self, Tensor scales, Tensor "
                                 "zero_points, int axis, ScalarType dtype) -> Tensor")),
    op<choose>(
        "aten::_choose_qparams_per_tensor(Tensor self, bool reduce_range=False) -> (float, int)"),
    with_out(op<to_real>("aten::dequantize.self(Tensor self) -> Tensor"), "self_out")
        .with(Trait::MayReturnInput),
    op<to_real>("aten::dequantize.tensor(Tensor qtensor) -> Tensor").with(Trait::MayReturnInput),
    op<each_to_real>("aten::dequantize.tensors(Tensor[] tensors) -> Tensor[]")
        .with(Trait::MayReturnInput),
    op<each_to_real>("aten::dequantize.list(Tensor[] qtensors) -> Tensor[]")
        .with(Trait::MayReturnInput),
    op<any_to_real>("aten::dequantize.any(Any tensors) -> Any").with(Trait::MayReturnInput),
    op<scale_of>("aten::q_scale(Tensor self) -> float"),
    op<zero_point_of>("aten::q_zero_point(Tensor self) -> int"),
    with_out(op<channel_parameters<&Quantization::scales>>(
        "aten::q_per_channel_scales(Tensor self) -> Tensor")),
    with_out(op<channel_parameters<&Quantization::zero_points>>(
        "aten::q_per_channel_zero_points(Tensor self) -> Tensor")),
    op<channel_axis>("aten::q_per_channel_axis(Tensor self) -> int"),
    op<scheme_of>("aten::qscheme(Tensor self) -> QScheme"),
    with_out(op<int_repr>("aten::int_repr(Tensor self) -> Tensor")),
    with_out(
        op<make_per_tensor>("aten::_make_per_tensor_quantized_tensor(Tensor self, float scale, int "
                            "zero_point) -> Tensor")),
    with_out(op<make_per_channel>(
        "aten::_make_per_channel_quantized_tensor(Tensor self, Tensor scale, Tensor "
        "zero_point, int axis) -> Tensor")),
    op<empty_per_tensor>(
        kSchema<"aten::_empty_affine_quantized(SymInt[] size, *", creation::kOptions,
                ", float scale=1., int zero_point=0, MemoryFormat? memory_format=0) -> Tensor">),
    op<empty_per_channel>(
        kSchema<"aten::_empty_per_channel_affine_quantized(SymInt[] size, *, Tensor scales, Tensor "
                "zero_points, int axis",
                creation::kOptions, ", MemoryFormat? memory_format=0) -> Tensor">),
    op<empty_as>(kSchema<"aten::empty_quantized(int[] size, Tensor qtensor, *", creation::kOptions,
                         creation::kFormat, ") -> Tensor">),
};

}  // namespace
}  // namespace litevm::quantized

namespace litevm {

extern constinit const OpTable quantized_conversion_operators = selected<quantized::kRows>();

}  // namespace litevm
