#include "ops/kernels/blend.h"

#include "ops/kernels/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/kernels/blend.cpp"
#include <hwy/foreach_target.h>

#include "ops/kernels/cover-inl.h"

HWY_BEFORE_NAMESPACE();
namespace litevm::kernels::HWY_NAMESPACE {
namespace {

// Two taps at a time, which is all that linear interpolation has.
void blend_line(const float* lines, int64_t length, const int64_t* indices, const float* weights,
                int64_t count, float* to) {
  if (count <= 0) std::fill_n(to, length, 0.0F);
  for (int64_t tap = 0; tap < count; tap += 2) {
    const bool is_pair = tap + 1 < count;
    const int64_t other = is_pair ? tap + 1 : tap;
    const float* first = lines + indices[tap] * length;
    const float* second = lines + indices[other] * length;
    const float first_weight = weights[tap];
    const float second_weight = weights[other];
    cover(0, length, [&](auto d, int64_t at) HWY_ATTR {
      auto sum = tap == 0 ? hn::Zero(d) : hn::LoadU(d, to + at);
      sum = hn::MulAdd(hn::Set(d, first_weight), hn::LoadU(d, first + at), sum);
      if (is_pair) sum = hn::MulAdd(hn::Set(d, second_weight), hn::LoadU(d, second + at), sum);
      hn::StoreU(sum, d, to + at);
    });
  }
}

}  // namespace
}  // namespace litevm::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace litevm::kernels {

BlendLine line_blender(SimdTarget target) {
  return LITEVM_DISPATCH(target, blend_line);
}

}  // namespace litevm::kernels
#endif
