#include "serializer/stored_tensor.h"

#include "core/dtypes.h"

namespace litevm {

void set_quantization(const Tensor& tensor, Quantization quantization) {
  if (const std::optional<size_t> axis = quantization.axis) {
    LITEVM_CHECK_AS(Load, *axis < tensor.rank(),
                    "a tensor of shape {} cannot be quantized along axis {}", tensor.shape(),
                    static_cast<int64_t>(*axis));
    for (const Tensor& parameters : {quantization.scales, quantization.zero_points}) {
      LITEVM_CHECK_AS(
          Load,
          parameters.shape() == IntSpan({tensor.size(*axis)}) && !is_quantized(parameters.dtype()),
          "a tensor of {} channels has quantization parameters {}", tensor.size(*axis),
          Value(parameters));
    }
  }
  TensorImpl::of(tensor).quantization = std::make_shared<Quantization>(std::move(quantization));
}

void check_quantization(const Tensor& tensor) {
  const bool has_parameters = TensorImpl::of(tensor).quantization != nullptr;
  LITEVM_CHECK_AS(Load, is_quantized(tensor.dtype()) == has_parameters,
                  "a {} tensor {} quantization parameters", tensor.dtype(),
                  has_parameters ? "cannot have" : "needs");
}

}  // namespace litevm
