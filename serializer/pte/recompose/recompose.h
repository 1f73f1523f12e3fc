// Puts back together what the exporter took apart, so that the passes find what they do in a .ptl.
#pragma once

#include "serializer/pte/emitter.h"

namespace litevm::pte {

// `function` has just been lowered, and is not yet in `unit`. It calls only operators that
// `registry` has. Like a pass, it changes no result beyond rounding, and no state.
void recompose(Unit& unit, Function& function, const FactsByRegister& facts,
               const Registry& registry);

}  // namespace litevm::pte
