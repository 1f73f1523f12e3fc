// The limit on how deeply values hold one another.
#pragma once

#include <litevm/value.h>

#include <span>

namespace litevm {

// Throws ErrorKind::Limit if they pass the Budget's. What is held twice counts where it is nearest.
void check_nesting(std::span<const Value> roots);

}  // namespace litevm
