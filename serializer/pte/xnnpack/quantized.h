// Lowers the nodes of an XNNPACK graph that read or write a quantized value.
#pragma once

#include "serializer/pte/xnnpack/nodes.h"

namespace litevm::pte::xnnpack {

// The node's output, with its bounds applied.
Held lower_quantized(const Step& step);

// How an argument of plain integers is held as the quantized `value`, and the reverse.
Held quantized_input(Emitter& code, const GraphValue& value, const Held& integers);
Held quantized_output(Emitter& code, const GraphValue& value, const Held& held);

}  // namespace litevm::pte::xnnpack
