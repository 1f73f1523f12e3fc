#include "ops/kernels/channel_affine.h"

#include "ops/kernels/parallel.h"

#include "ops/kernels/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/kernels/channel_affine.cpp"
#include <hwy/foreach_target.h>

#include "ops/kernels/cover-inl.h"

HWY_BEFORE_NAMESPACE();
namespace litevm::kernels::HWY_NAMESPACE {
namespace {

// A row is a pixel's channels if `inner` is 1, and otherwise one channel's plane.
void map_rows(const float* input, ChannelLayout layout, const float* scale, const float* shift,
              float* output, Clamp clamp, Range rows) {
  const auto map = [=](auto d, int64_t at, auto factor, auto addend) HWY_ATTR {
    const auto value = hn::MulAdd(hn::LoadU(d, input + at), factor, addend);
    hn::StoreU(clamp_lanes(value, hn::Set(d, clamp.low), hn::Set(d, clamp.high)), d, output + at);
  };
  for (int64_t row = rows.begin; row < rows.end; ++row) {
    if (layout.inner == 1) {
      cover(0, layout.channels, [&](auto d, int64_t c) HWY_ATTR {
        map(d, row * layout.channels + c, hn::LoadU(d, scale + c), hn::LoadU(d, shift + c));
      });
      continue;
    }
    const float factor = scale[row % layout.channels];
    const float addend = shift[row % layout.channels];
    cover(row * layout.inner, (row + 1) * layout.inner,
          [&](auto d, int64_t at) HWY_ATTR { map(d, at, hn::Set(d, factor), hn::Set(d, addend)); });
  }
}

}  // namespace
}  // namespace litevm::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace litevm::kernels {

template <class T>
void channel_affine(const Context& context, const T* input, const ChannelLayout& layout,
                    const T* scale, const T* shift, T* output, Clamp clamp) {
  const bool is_interleaved = layout.inner == 1;
  const int64_t length = is_interleaved ? layout.channels : layout.inner;
  const int64_t count = layout.outer * (is_interleaved ? 1 : layout.channels);
  parallel_rows(context, count, length, [&](Range rows) {
    if constexpr (std::is_same_v<T, float>) {
      LITEVM_DISPATCH(context.simd(), map_rows)(input, layout, scale, shift, output, clamp, rows);
    } else {
      for (int64_t row = rows.begin; row < rows.end; ++row) {
        const int64_t plane = row % layout.channels;
        for (int64_t i = 0; i < length; ++i) {
          const int64_t c = is_interleaved ? i : plane;
          const T value = input[row * length + i] * scale[c] + shift[c];
          output[row * length + i] = std::min<T>(std::max<T>(value, clamp.low), clamp.high);
        }
      }
    }
  });
}

template void channel_affine(const Context&, const float*, const ChannelLayout&, const float*,
                             const float*, float*, Clamp);
template void channel_affine(const Context&, const double*, const ChannelLayout&, const double*,
                             const double*, double*, Clamp);

}  // namespace litevm::kernels
#endif
