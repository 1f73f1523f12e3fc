// Frees each value as soon as nothing can read it, so that its buffer serves the next operator.
#pragma once

#include "bytecode/unit.h"

namespace litevm {

enum class LastUse : bool {
  ReleaseAfter,  // A Release follows the last reader.
  HandOver,      // The last reader is told, and may overwrite the value with its result.
};

// Only coalescing may follow: no other pass expects Release instructions or last-use marks.
void release_dead_values(const Unit& unit, Function& function, LastUse last_use);

}  // namespace litevm
