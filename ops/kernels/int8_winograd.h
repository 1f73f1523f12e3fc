// Winograd's F(2x2, 3x3) in integers, for CPUs that multiply only pairs. Use it through
// int8_convolution.h.
//
// The weights' transform is doubled along each axis so that it has no halves. Inputs and weights
// then fit in int16, and each result is exactly four times the sum that is wanted.
#pragma once

#include "ops/kernels/int8_convolution.h"

namespace litevm::kernels {

// Whether it is possible, and quicker than Pairs. The weights may have no zero points, and the
// results must be bytes.
bool int8_winograd_pays(const Int8FilterShape& shape, const Int8Input& input);

// From one channel's [tap][input] to its [position][input].
void transform_int8_weights(const int8_t* from, int64_t inputs, int16_t* to);

void convolve_int8_winograd(const Context& context, const PackedInt8Filter& filter,
                            const Int8Input& input, const Int8Output& output);

}  // namespace litevm::kernels
