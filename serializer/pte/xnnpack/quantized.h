// Lowers the nodes of an XNNPACK graph that read or write a quantized value.
#pragma once

#include "serializer/pte/xnnpack/nodes.h"

namespace litevm::pte::xnnpack {

// The node's output, with its bounds applied.
Held lower_quantized(const Step& step);

// Throws unless an argument of plain integers can be held, just as it is, as the quantized `value`.
void check_quantized_input(const GraphValue& value, const Held& integers);
// The plain integers that the program is given for it.
Held quantized_output(Emitter& code, const GraphValue& value, const Held& held);

}  // namespace litevm::pte::xnnpack
