// The memory that a convolution reads.
#pragma once

#include <cstdint>

#include "ops/kernels/window.h"

namespace litevm::kernels {

// A batch of images: channels-last (NHWC), perhaps as some channels of wider ones, or else dense
// and planar (NCHW).
struct Images {
  const float* data = nullptr;
  bool is_planar = false;
  int64_t pixel_stride = 0;  // Zero: the number of channels.
};

// Channels-last images as lines that are numbered through the batch. A ring holds only the `kept`
// most recent ones.
struct Lines {
  const float* data = nullptr;
  int64_t pixel_stride = 0;
  int64_t line_stride = 0;
  int64_t kept = INT64_MAX;

  int64_t slot(int64_t line) const {
    return line < kept ? line : line - quotient(line, kept) * kept;
  }
  const float* operator[](int64_t line) const { return data + slot(line) * line_stride; }
};

inline Lines lines_of(const Images& images, int64_t channels, int64_t width) {
  const int64_t pixel_stride = images.pixel_stride != 0 ? images.pixel_stride : channels;
  return {images.data, pixel_stride, width * pixel_stride};
}

}  // namespace litevm::kernels
