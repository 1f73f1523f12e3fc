// What every quantized operator needs: a tensor's parameters, new tensors, and conversions.
//
// A quantized tensor holds integers q that stand for (q - zero point) * scale. Its parameters may
// come from a file, so read them only through here, where they are checked.
#pragma once

#include <litevm/tensor.h>

#include "core/context.h"
#include "core/tensor_impl.h"

namespace litevm::quantized {

// One scale and zero point for a whole tensor.
struct QParams {
  double scale = 1;
  int64_t zero_point = 0;

  bool operator==(const QParams&) const = default;
};

// The least and the greatest integer of a quantized dtype.
struct Limits {
  int64_t low;
  int64_t high;
};

// These throw unless `dtype` is quantized. QUInt4x2 is held in UInt8, two to a byte.
Limits limits_of(DType dtype);
DType integer_dtype(DType dtype);
// Throws unless the dtype can hold `zero_point`.
void check_zero_point(int64_t zero_point, DType dtype);

// Throws unless the tensor is quantized.
const Quantization& quantization_of(const Tensor& tensor);
inline bool is_per_channel(const Tensor& tensor) {
  return quantization_of(tensor).axis.has_value();
}
// Throws unless it is quantized per tensor, with a zero point that its dtype can hold.
QParams qparams_of(const Tensor& tensor);
// Changes what the integers mean, for this handle but not for its views.
void set_qparams(const Tensor& tensor, QParams qparams);

// Not initialised.
Tensor empty_quantized(const Context& context, IntSpan shape, DType dtype, QParams qparams,
                       MemoryFormat format = MemoryFormat::Contiguous);

// A view of the stored integers, as UInt8, Int8 or Int32, and the reverse. Both keep the relaid
// mark (core/layout.h), so of a relaid tensor and its view only one may outlive the operator.
Tensor as_integers(const Tensor& tensor);
Tensor as_quantized(const Tensor& integers, QParams qparams);

// Parameters for each index of `axis` of `shape`, checked and converted to the dtypes that PyTorch
// keeps: float64 and int64, or float32 for both if the zero points are floating.
Quantization per_channel(const Context& context, IntSpan shape, const Tensor& scales,
                         const Tensor& zero_points, int64_t axis);

// torch.quantize_per_tensor and its per-channel twin for a float32 tensor, and torch.dequantize.
// Results have the format that the input's strides suggest, and are never marked as relaid.
Tensor quantize(const Context& context, const Tensor& real, DType dtype, QParams qparams);
Tensor quantize(const Context& context, const Tensor& real, DType dtype,
                const Quantization& quantization);
Tensor dequantize(const Context& context, const Tensor& tensor);

// One element of those.
int64_t quantize_value(float value, DType dtype, QParams qparams);
inline float dequantize_value(int64_t value, QParams qparams) {
  return static_cast<float>(qparams.scale) * static_cast<float>(value - qparams.zero_point);
}

}  // namespace litevm::quantized
