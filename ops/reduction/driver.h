// Runs a reducer over any dimensions of a tensor.
//
// The input is read where it lies if it is dense, of a compute type, and has its reduced dimensions
// side by side in memory, as H and W are in both image formats. Otherwise it is copied first.
// Results do not depend on the number of threads.
#pragma once

#include "core/context.h"
#include "ops/reduction/axes.h"
#include "ops/reduction/reducer.h"

namespace litevm::reduction {

// Both are new and contiguous.
struct Reduced {
  Tensor values;
  Tensor positions;  // If the reducer has them: row-major indices within the reduced dimensions.
};

// `input` may be relaid. `dtype` is that of the values.
Reduced reduce(const Context& context, const Reducer& reducer, const Tensor& input,
               const Axes& axes, DType dtype, double parameter = 0);

}  // namespace litevm::reduction
