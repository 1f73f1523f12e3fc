// The exporter updates a buffer by making a changed copy of it, and copying that back as the method
// ends. For a key-value cache those two copies can cost more than all the rest of a step.
#pragma once

#include "bytecode/unit.h"

namespace litevm::pte {

// Changes the buffer itself instead, wherever nothing reads its old value afterwards. If the
// call fails before the place of the write-back, the change is undone.
void update_buffers_in_place(Unit& unit, Function& function, const Registry& registry);

}  // namespace litevm::pte
