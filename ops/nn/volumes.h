// Windows over one, two or three spatial dimensions, all treated as three.
#pragma once

#include <array>

#include "core/context.h"
#include "ops/kernels/window.h"

namespace litevm::nn {

// Depth, height and width. Those that a tensor lacks come first, and keep Axis's defaults.
using Volume = std::array<kernels::Axis, 3>;

struct Pooling {
  enum class Kind : uint8_t { Maximum, Average, AdaptiveAverage };

  Kind kind;
  bool counts_padding = false;
  std::optional<int64_t> divisor{};
  // If not, an average of 16-bit floats rounds at every step, as PyTorch's 3-D adaptive one does.
  bool widens_halves = true;
};

// Pools the last `spatial` dimensions of `input`. `format` is that of the result.
Tensor pool_volumes(const Context& context, const Tensor& input, size_t spatial,
                    const Volume& volume, const Pooling& pooling, MemoryFormat format);

}  // namespace litevm::nn
