#include "serializer/pte/xnnpack/quantized_values.h"

#include <algorithm>
#include <cmath>

namespace litevm::pte::xnnpack {
namespace {

constexpr int64_t kShift = 128;

Held retyped(Held like, DType dtype) {
  like.dtype = dtype;
  return like;
}

// Quantizes or dequantizes, where the integers are `bytes`.
Operand convert(Emitter& code, const char* name, const Held& held, Encoding encoding, DType bytes) {
  const int64_t low = bytes == DType::Int8 ? -kShift : 0;
  encoding.zero_point += low;
  Operands inputs{operand_of(code, held)};
  encoding.append_to(code, inputs);
  for (const int64_t number : {low, low + 255, static_cast<int64_t>(bytes)})
    inputs.push_back(code.constant(number));
  return code.call(name, std::move(inputs));
}

}  // namespace

Encoding::Encoding(const GraphValue& value)
    : scale(value.quantization.scale),
      zero_point(value.quantization.zero_point + (value.datatype == Datatype::QInt8 ? kShift : 0)) {
  LITEVM_CHECK_AS(
      Load, has_fixed_scale(value) && value.quantization.kind == Quantization::Kind::PerTensor,
      "expected the tensor of shape {} to be 8-bit, with one scale and zero point", value.dims);
  LITEVM_CHECK_AS(Load, std::isnormal(scale) && scale > 0,
                  "the scale of a tensor must be finite and positive, got {}", scale);
  LITEVM_CHECK_AS(Load, 0 <= zero_point && zero_point <= 255,
                  "a {} tensor cannot have the zero point {}", value.dtype,
                  value.quantization.zero_point);
}

int64_t Encoding::byte_for(float real) const {
  LITEVM_CHECK_AS(Load, !std::isnan(real), "a quantized tensor cannot be bounded or padded by NaN");
  return std::lrint(std::clamp(real / scale + static_cast<float>(zero_point), 0.0F, 255.0F));
}

void Encoding::append_to(Emitter& code, Operands& inputs) const {
  inputs.push_back(code.constant(double{scale}));
  inputs.push_back(code.constant(zero_point));
}

Held as_bytes(Emitter& code, const Held& held, DType dtype) {
  if (held.dtype == dtype) return held;
  const Held bytes = converted(code, held, DType::UInt8);
  const Operand flipped =
      code.call("aten::bitwise_xor.Scalar", {operand_of(code, bytes), code.constant(kShift)});
  return converted(code, held_in(code, flipped, bytes), dtype);
}

std::array<int64_t, 2> byte_bounds(const Step& step) {
  if (!step.node.bounds) return {0, 255};
  const Encoding encoding(step.output_value());
  const int64_t high = encoding.byte_for(step.node.bounds->max);
  return {std::min(encoding.byte_for(step.node.bounds->min), high), high};
}

void append_result(const Step& step, Operands& inputs) {
  Encoding(step.output_value()).append_to(step.code, inputs);
  for (const int64_t bound : byte_bounds(step)) inputs.push_back(step.code.constant(bound));
}

Held reals_of(Emitter& code, const GraphValue& value, const Held& held) {
  if (!value.is_quantized() || is_dynamic(value)) return held;
  const Operand reals = convert(code, "quantized_decomposed::dequantize_per_tensor", held,
                                Encoding(value), held.dtype);
  return held_in(code, reals, retyped(held, DType::Float32));
}

Held from_reals(const Step& step, const Held& reals) {
  const GraphValue& value = step.output_value();
  if (is_dynamic(value)) return reals;
  if (!value.is_quantized()) return converted(step.code, reals, value.dtype);
  const Operand bytes =
      convert(step.code, "quantized_decomposed::quantize_per_tensor",
              converted(step.code, reals, DType::Float32), Encoding(value), DType::UInt8);
  return held_in(step.code, bytes, retyped(reals, DType::UInt8));
}

}  // namespace litevm::pte::xnnpack
