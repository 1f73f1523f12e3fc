// The operators in this build.
#pragma once

#include "core/registry.h"

namespace litevm {

const Registry& builtin_registry();

}  // namespace litevm
