// Windows over one, two or three spatial dimensions, all treated as three.
#pragma once

#include <array>

#include "core/context.h"
#include "core/shape.h"
#include "ops/kernels/pooling.h"

namespace litevm::nn {

// Depth, height and width. Those that a tensor lacks come first, and keep Axis's defaults.
using Volume = std::array<kernels::Axis, 3>;

using kernels::Pooling;
using kernels::Reach;

// The number of windows along `axis`, which may be zero or less.
int64_t count_windows(const kernels::Axis& axis, bool ceil_mode);

// The windows of a pooling over the last `spatial` dimensions. Both check their settings, but only
// the first checks the rank of `self`.
Volume sliding_windows(const Tensor& self, size_t spatial, const Dims& kernel_size,
                       const Dims& stride, const Dims& padding, const Dims& dilation,
                       bool ceil_mode);
Volume adaptive_windows(const Tensor& self, size_t spatial, const Dims& output_size);

Dims pooled_shape(const Tensor& input, size_t spatial, const Volume& volume);

// The format of PyTorch's 3-D max pooling, once `self` has been given a batch if it lacks one.
MemoryFormat volume_maxima_format(const Tensor& self);

using Window = std::array<Reach, 3>;

// Visits each position that the window reads, as an index into its plane.
template <class Visit>
void for_each_position(const Volume& volume, const Window& window, const Visit& visit) {
  const auto& [z, y, x] = window;
  for (int64_t i = 0; i < z.count; ++i) {
    for (int64_t j = 0; j < y.count; ++j) {
      const int64_t row = (z.first + i * z.step) * volume[1].input + y.first + j * y.step;
      for (int64_t k = 0; k < x.count; ++k) visit(row * volume[2].input + x.first + k * x.step);
    }
  }
}

// Pools the last `spatial` dimensions of `input`. `format` is that of the result.
Tensor pool_volumes(const Context& context, const Tensor& input, size_t spatial,
                    const Volume& volume, const Pooling& pooling, MemoryFormat format);

}  // namespace litevm::nn
