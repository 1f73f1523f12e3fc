// Matches what a caller passes to a method's parameters, as Python would.
#pragma once

#include <litevm/module.h>

#include "core/context.h"

namespace litevm {

// One value for each parameter. Throws ErrorKind::Argument with what was expected and what arrived.
std::vector<Value> bind_arguments(const Context& context, const MethodSignature& signature,
                                  std::vector<Value> positional, KeywordArguments keywords);

}  // namespace litevm
