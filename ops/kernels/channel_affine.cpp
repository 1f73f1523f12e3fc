#include "ops/kernels/channel_affine.h"

#include "ops/kernels/parallel.h"

namespace litevm::kernels {

// Memory limits these loops, so the vectors that the compiler chooses are wide enough.
template <class T>
void channel_affine(const Context& context, const T* input, const ChannelLayout& layout,
                    const T* scale, const T* shift, T* output) {
  const int64_t channels = layout.channels;
  const bool is_interleaved = layout.inner == 1;
  const int64_t length = is_interleaved ? channels : layout.inner;
  parallel_rows(context, layout.outer * (is_interleaved ? 1 : channels), length, [&](Range rows) {
    for (int64_t row = rows.begin; row < rows.end; ++row) {
      const T* from = input + row * length;
      T* to = output + row * length;
      if (is_interleaved) {
        for (int64_t c = 0; c < length; ++c) to[c] = from[c] * scale[c] + shift[c];
      } else {
        const T factor = scale[row % channels];
        const T addend = shift[row % channels];
        for (int64_t i = 0; i < length; ++i) to[i] = from[i] * factor + addend;
      }
    }
  });
}

template void channel_affine(const Context&, const float*, const ChannelLayout&, const float*,
                             const float*, float*);
template void channel_affine(const Context&, const double*, const ChannelLayout&, const double*,
                             const double*, double*);

}  // namespace litevm::kernels
