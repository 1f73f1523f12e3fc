// JPEG and PNG files as tensors, prepared as torchvision's transforms prepare them.
#pragma once

#include <litevm/tensor.h>

#include <optional>
#include <vector>

#include "tools/input/input_file.h"

namespace litevm::tools {

// What is empty is left as the file has it.
struct ImageOptions {
  std::vector<int64_t> resize;  // The shorter side, or the height and the width.
  std::vector<int64_t> crop;    // The side of a square, or the height and the width.
  std::optional<int64_t> channels;
  std::vector<double> mean;  // One number, or one for each of R, G and B.
  std::vector<double> deviation;
};

constexpr int64_t kLongestImageSide = 1 << 16;

bool is_image(InputFile& file);

// A float32 tensor [1, channels, height, width], whose values lie in 0 to 1 before normalising.
Tensor read_image(InputFile& file, const ImageOptions& options);

}  // namespace litevm::tools
