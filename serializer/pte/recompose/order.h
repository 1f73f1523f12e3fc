// A layer fuses only with the calls right after it, and a partitioner may have put others between.
#pragma once

#include "bytecode/unit.h"

namespace litevm::pte {

// Moves each layer down to its one reader, if that is an activation or a sum that it could fuse.
void move_layers_to_readers(const Unit& unit, Function& function);

}  // namespace litevm::pte
