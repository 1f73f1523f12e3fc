// How many results a function's operators give, which a file does not say.
#pragma once

#include "serializer/stack_code.h"

namespace litevm {

// One for each of its operators, worked out from how much of the stack the later code takes. For
// damaged code it is only a guess, which the lowering then refuses.
std::vector<uint32_t> count_results(const StackFunction& function);

}  // namespace litevm
