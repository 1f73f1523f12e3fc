// A weighted sum of lines, which is one step of interpolation along one dimension.
#pragma once

#include <litevm/system.h>

#include <cstdint>

namespace litevm::kernels {

// to := the sum over `count` taps of weights[tap] * line number indices[tap] of `lines`. Each line
// is `length` floats long.
using BlendLine = void (*)(const float* lines, int64_t length, const int64_t* indices,
                           const float* weights, int64_t count, float* to);
BlendLine line_blender(SimdTarget target);

}  // namespace litevm::kernels
