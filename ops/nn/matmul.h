// Products of vectors, matrices and batches of matrices.
#pragma once

#include "core/context.h"

namespace litevm::nn {

// torch.matmul. The result is new and contiguous.
Tensor matmul(const Context& context, const Tensor& self, const Tensor& other);

}  // namespace litevm::nn
