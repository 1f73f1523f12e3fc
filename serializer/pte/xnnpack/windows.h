// The nodes that work on images: convolutions, poolings and resizing.
#pragma once

#include "serializer/pte/xnnpack/nodes.h"

namespace litevm::pte::xnnpack {

// The node's window. Throws unless the first input is an image, and a convolution's filter has the
// sizes that the window says.
Window window_of(const Step& step);

// A convolution's filter as PyTorch has it. Of a constant it is a view, except for a transposed
// convolution with several groups.
Operand filter_of(const Step& step, const Held& filter);

// These leave the node's bounds to the caller. The inputs have one dtype.
Held convolve(const Step& step);
Held convolve_transposed(const Step& step);
Held pool_maximum(const Step& step);
Held pool_average(const Step& step);
Held pool_globally(const Step& step);
Held resize(const Step& step);

// The values, and where in its window each was found.
std::pair<Held, Held> pool_with_indices(const Step& step);

}  // namespace litevm::pte::xnnpack
