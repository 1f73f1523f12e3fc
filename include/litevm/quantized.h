// Reading and making quantized tensors, whose integers q stand for (q - zero point) * scale.
#pragma once

#include <litevm/tensor.h>

#include <optional>

namespace litevm {

struct QuantizedParts {
  Tensor integers;  // uint8, int8 or int32, for quint8, qint8 or qint32.
  double scale = 1;
  int64_t zero_point = 0;
  // If there is an axis, these hold a scale and a zero point for each of its indices instead.
  std::optional<int64_t> axis;
  Tensor scales;
  Tensor zero_points;
};

// In both directions the integers share the tensor's memory. Neither takes quint4x2.
LITEVM_API QuantizedParts quantized_parts(const Tensor& tensor);
LITEVM_API Tensor make_quantized(const QuantizedParts& parts);

// The values as float32.
LITEVM_API Tensor dequantized(const Tensor& tensor);

}  // namespace litevm
