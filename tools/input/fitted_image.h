// An image for an input whose dtype and size the model's file gives.
#pragma once

#include <litevm/executorch.h>

#include "tools/input/image.h"

namespace litevm::tools {

// As read_image, with the input deciding whatever `options` leave open. An input that does not have
// an image's shape decides only the dtype.
Tensor read_fitted_image(InputFile& file, ImageOptions options, const TensorInfo& input);

}  // namespace litevm::tools
