// The nodes that only move elements about. They keep a pending permutation where they can.
#pragma once

#include "serializer/pte/xnnpack/nodes.h"

namespace litevm::pte::xnnpack {

Held transpose(const Step& step);
Held reshape(const Step& step);
Held slice(const Step& step);
Held pad(const Step& step);
Held concatenate(const Step& step);

}  // namespace litevm::pte::xnnpack
