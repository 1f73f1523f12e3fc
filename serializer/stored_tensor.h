// Checks on tensors as files hold them, shared by the containers.
#pragma once

#include "core/tensor_impl.h"

namespace litevm {

// Attaches parameters read from a file, once they are known to fit the tensor.
void set_quantization(const Tensor& tensor, Quantization quantization);

// Throws for a tensor that has a quantized dtype and no parameters, or the reverse.
void check_quantization(const Tensor& tensor);

}  // namespace litevm
