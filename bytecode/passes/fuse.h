// Prepares operators whose weights are constant, and fuses into them the batch norms, residual adds
// and activations that follow. It knows no operator: see core/hooks.h for the hooks it uses.
//
// It removes nothing. A TryPrepared goes in front of the original instructions and jumps over them
// when it succeeds, so unusual inputs and every error take the path that they always did.
#pragma once

#include <map>
#include <string>

#include "bytecode/passes/evaluate.h"
#include "bytecode/passes/mutation.h"
#include "bytecode/passes/overlay.h"

namespace litevm {

// Positions in Unit::prepared, by operators and constants. A layer that is used in many places is
// prepared, and its weights are packed, once.
using PreparedIndices = std::map<std::string, uint32_t>;

void fuse_operators(Evaluator& evaluator, Unit& unit, Function& function, const MutableState& state,
                    PreparedIndices& indices, const Overlay* overlay);

}  // namespace litevm
