#include "serializer/pte/recompose/recompose.h"

namespace litevm::pte {

void recompose(Unit&, Function&, const FactsByRegister&, const Registry&) {}

}  // namespace litevm::pte
