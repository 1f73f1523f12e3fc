// x * scale[c] + shift[c], in any layout that has the channels as one dense dimension.
#pragma once

#include "core/context.h"
#include "core/epilogue.h"

namespace litevm::kernels {

// A dense [outer][channels][inner].
struct ChannelLayout {
  int64_t outer;
  int64_t channels;
  int64_t inner;
};

// T is float or double. `output` may be `input`.
template <class T>
void channel_affine(const Context& context, const T* input, const ChannelLayout& layout,
                    const T* scale, const T* shift, T* output, Clamp clamp = {});

}  // namespace litevm::kernels
