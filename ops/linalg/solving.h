// Square linear systems, for operators that are built from them.
#pragma once

#include <tuple>

#include "core/context.h"

namespace litevm::linalg {

// torch.linalg.inv_ex: the inverses, and for each the position from 1 of a zero pivot, or 0.
std::tuple<Tensor, Tensor> inverse_ex(Context& context, const Tensor& self, bool check_errors);
Tensor inverse(Context& context, const Tensor& self);

// torch.linalg.solve
Tensor solve(Context& context, const Tensor& a, const Tensor& b, bool left);

}  // namespace litevm::linalg
