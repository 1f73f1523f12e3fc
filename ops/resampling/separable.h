// Resampling the trailing dimensions of a tensor, each by a table of its own.
#pragma once

#include "core/layout.h"
#include "core/shape.h"

namespace litevm::resampling {

// Along one dimension, output i sums `counts[i]` inputs, named and weighted by row i of the tables.
// They are tensors so that they count towards the memory limit.
struct Taps {
  Tensor counts;   // int64 [outputs]
  Tensor indices;  // int64 [outputs, width]
  Tensor weights;  // [outputs, width], in the input's arithmetic dtype, or float64 for uint8
};

// Both return a tensor of `shape` that a model sees as having `format`. It is relaid only if the
// input is. They call `source` or `taps` only for the last `axes` dimensions of a result with
// elements. Where either layout is channels-last, those may not include the channels.

// Copies to each position the input that `source` names. `axes` is at most 3.
Tensor pick(const Context& context, const Tensor& input, IntSpan shape, MemoryFormat format,
            size_t axes, FunctionRef<int64_t(size_t axis, int64_t position)> source);

// Sums floating-point or uint8 inputs. The latter are rounded after each dimension, the last
// first. A dimension that has no taps stays as it is.
Tensor blend(const Context& context, const Tensor& input, IntSpan shape, MemoryFormat format,
             size_t axes, FunctionRef<std::optional<Taps>(size_t axis)> taps);

}  // namespace litevm::resampling
