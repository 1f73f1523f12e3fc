// Reads the flatbuffer form of a .ptl.
#pragma once

#include "serializer/model_file.h"

namespace litevm {

ModelFile read_flatbuffer_model(const Source& source, FileParts parts);

}  // namespace litevm
