// Views that read a tensor's bytes as another dtype, and complex conjugates.
#pragma once

#include <litevm/tensor.h>

#include "core/context.h"

namespace litevm {

// Adds, or removes, a last dimension of size 2.
Tensor view_as_real(const Tensor& self);
Tensor view_as_complex(const Tensor& self);
// A view. A tensor that is not complex is its own real part.
Tensor real_part(const Tensor& self);

// A copy of a complex tensor, where PyTorch makes a view with a flag. Any other is its own.
Tensor conjugate(Context& context, const Tensor& self);

}  // namespace litevm
