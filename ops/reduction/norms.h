// Vector norms, for operators that are built from them.
#pragma once

#include "core/layout.h"
#include "core/scalar.h"
#include "ops/reduction/axes.h"

namespace litevm::reduction {

// `self` is floating or complex, and may be relaid. The result has the dtype of its real parts.
// `order` may be 0, negative or infinite.
Tensor vector_norm(const Context& context, const Tensor& self, double order, const Axes& axes);

// torch.linalg.vector_norm, which checks its arguments. `asked` is the dtype to compute in.
Tensor linalg_vector_norm(Context& context, Activation self, const Scalar& ord,
                          const std::optional<Dims>& dims, bool keepdim,
                          std::optional<DType> asked);

}  // namespace litevm::reduction
