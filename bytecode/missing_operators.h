// Decides whether the operators that this build lacks make a model useless.
//
// Scripted files name operators on branches that may never run, so a missing one blocks loading
// only if some method cannot return without it. Paths that end in `raise` are ignored.
#pragma once

#include "bytecode/unit.h"

namespace litevm {

// Throws ErrorKind::Load, naming every missing operator that such a method can reach. Run it after
// dead branches have been folded away.
void require_operators(const Unit& unit);

}  // namespace litevm
