// Reading NumPy's .npy files.
#pragma once

#include <litevm/tensor.h>

#include "tools/input/input_file.h"

namespace litevm::tools {

// A Fortran-ordered array keeps its strides. Unsigned types wider than a byte become int64.
Tensor read_npy(InputFile& file);

}  // namespace litevm::tools
