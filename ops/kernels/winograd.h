// Winograd's 3x3 convolutions, which take 2.25 or 4 times fewer multiplications.
//
// The filter is transformed as it is used. Kept in Winograd's domain it would be up to four times
// as large, and fetching that takes about as long as making it.
#pragma once

#include "ops/kernels/convolution.h"

namespace litevm::kernels {

// The transforms read whole vectors of channels.
constexpr int64_t kWinogradMinInputs = 16;

// `tile_size` is 2 or 4. An infinity or a NaN would be smeared over its neighbours, so on meeting
// one this returns false, and the caller must start again with another algorithm.
[[nodiscard]] bool convolve_winograd(const Context& context, const PackedFilter& filter,
                                     const Windows& windows, int64_t tile_size, Images input,
                                     const Output& output);

}  // namespace litevm::kernels
