// The nodes that work on images: convolutions, poolings and resizing.
#pragma once

#include "serializer/pte/xnnpack/nodes.h"

namespace litevm::pte::xnnpack {

// The node's window. Throws unless the first input is an image, and a convolution's filter has the
// sizes that the window says.
Window window_of(const Step& step);

// Whether PyTorch's poolings allow as much padding as there is before the image.
bool is_padding_small(const Window& window);
Operand padded(Emitter& code, Operand image, const Window& window, Value filler);
// None if the node has none.
Operand bias_of(const Step& step);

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
