// Making long runs of short ones, for element-wise loops.
//
// When a channels-last image meets a value for each channel or each pixel, or is a slice of another
// image's channels, a StridedLoop's runs are one pixel long, and starting one costs more than its
// arithmetic. Here such operands pass through small buffers, many pixels at a time. An
// operand that is the transpose of a result with long rows is copied whole.
#pragma once

#include "core/strided_loop.h"

namespace litevm {

// As a parallel StridedLoop over `result` and then `inputs`, for a `body` that writes every element
// of the first and reads only the others. Returns false, with no effect, if neither is the case.
bool run_gathered(const Context& context, const Tensor& result,
                  std::span<const Tensor* const> inputs, StridedLoop::Body body, int64_t grain);

}  // namespace litevm
