// Pooling over dense channels-last images.
#pragma once

#include <optional>

#include "core/context.h"
#include "ops/kernels/window.h"

namespace litevm::kernels {

struct Pooling {
  // The last uses only the input and output sizes of an Axis.
  enum class Kind : uint8_t { Maximum, Average, AdaptiveAverage };

  Kind kind;
  bool counts_padding = false;
  std::optional<int64_t> divisor{};
  // If not, an average of 16-bit floats rounds at every step, as PyTorch's 3-D adaptive one does.
  bool widens_halves = true;
};

// The input positions that one window reads along one axis.
struct Reach {
  int64_t first;
  int64_t count;
  int64_t step;
  double weight;  // This axis's factor of an average's divisor.
};

Reach reach_of(const Axis& axis, int64_t at, const Pooling& pooling);

// A window that holds a NaN gives NaN.
void pool(const Context& context, const Windows& windows, const Pooling& pooling, int64_t channels,
          const float* input, float* output);

}  // namespace litevm::kernels
