// The passes in order. They change no result beyond rounding, and no error or state at all.
#pragma once

#include "bytecode/passes/mutation.h"
#include "bytecode/passes/overlay.h"
#include "bytecode/unit.h"

namespace litevm {

// Each takes verified code whose objects have all been built, and leaves verified code.

// Freezes attributes and folds numbers and the branches on them: enough to drop training code.
void fold_branches(Context& context, Unit& unit);

// Every pass. Returns what each Module must copy.
MutableState optimize(Context& context, Unit& unit, const Overlay* overlay = nullptr);

// What runs in place of optimize(): it only frees values early.
MutableState leave_unoptimized(Unit& unit);

}  // namespace litevm
