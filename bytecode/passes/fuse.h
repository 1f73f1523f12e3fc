// Prepares operators whose weights are constant, and fuses into them the batch norms, residual adds
// and activations that follow. It knows no operator: see core/prepared_op.h for the hooks it uses.
//
// It removes nothing. A TryPrepared goes in front of the original instructions and jumps over them
// when it succeeds, so unusual inputs and every error take the path that they always did.
#pragma once

#include "bytecode/passes/mutation.h"

namespace litevm {

void fuse_operators(Context& context, Unit& unit, Function& function, const MutableState& state);

}  // namespace litevm
