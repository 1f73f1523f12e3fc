// Lowers the convolutions and fully connected nodes of an XNNPACK graph whose filters are
// quantized.
#pragma once

#include "serializer/pte/xnnpack/nodes.h"

namespace litevm::pte::xnnpack {

// The node's output, with its bounds applied.
Held lower_quantized_layer(const Step& step);

}  // namespace litevm::pte::xnnpack
