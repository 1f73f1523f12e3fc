// Finds a file's debug records, without reading them.
#pragma once

#include <memory>

#include "debug/debug_info.h"
#include "serializer/model_file.h"

namespace litevm {

// Null unless the model was exported with debug records. Source ranges alone, which every zip has,
// do not count: as in PyTorch, errors then show no source.
std::shared_ptr<const DebugInfo> find_debug_info(const ModelFile& file);

}  // namespace litevm
