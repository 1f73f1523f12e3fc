// The size that interpolate() gives an image for its scale factors.
#pragma once

#include <cmath>

#include "core/check.h"
#include "core/shape.h"

namespace litevm::resampling {

// `input` has a batch axis, a channel axis, and then one for each scale.
inline Dims scaled_size(const Tensor& input, std::span<const double> scales) {
  Dims size;
  for (const double scale : scales) {
    const double length = static_cast<double>(input.size(2 + size.size())) * scale;
    LITEVM_CHECK(std::fabs(length) < 0x1p63, "scale factor {} gives no valid size", scale);
    size.push_back(static_cast<int64_t>(length));
  }
  return size;
}

}  // namespace litevm::resampling
