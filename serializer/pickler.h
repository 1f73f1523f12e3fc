// Writes Values as the pickle that PyTorch's loaders expect.
#pragma once

#include <string>

#include "serializer/snapshot.h"

namespace litevm {

// Anything in `value` that is deep or an object must be part of `snapshot`. What is shared in
// memory is written once, and so is shared again when read.
std::string pickle_value(const Value& value, const Snapshot& snapshot, StorageTable& storages);

}  // namespace litevm
