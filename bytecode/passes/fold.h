// Constant folding: runs at load whatever would give the same result in every call.
//
// One sweep replaces frozen attributes and folded results with constants, forwards copies, and
// takes the branches whose conditions it thereby learns, `if self.training` among them.
#pragma once

#include "bytecode/passes/evaluate.h"
#include "bytecode/passes/freeze.h"
#include "bytecode/passes/mutation.h"

namespace litevm {

// Without `mutations`, no tensor or container is assumed to be stable, and none is made.
void fold_constants(Evaluator& evaluator, Unit& unit, uint32_t function_index,
                    const FrozenAttributes& frozen, const Mutations* mutations);

}  // namespace litevm
