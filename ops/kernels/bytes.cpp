#include "ops/kernels/bytes.h"

#include "ops/kernels/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/kernels/bytes.cpp"
#include <hwy/foreach_target.h>

#include "ops/kernels/int8-inl.h"

HWY_BEFORE_NAMESPACE();
namespace litevm::kernels::HWY_NAMESPACE {
namespace {

// Each `_from` function does whole vectors from `at`, and returns where it stopped. Their settings
// come by value, since a store of bytes could otherwise change them as far as the compiler knows.

using Bytes = hn::ScalableTag<uint8_t>;
using EightBytes = hn::CappedTag<uint8_t, 8>;
using OneByte = hn::CappedTag<uint8_t, 1>;

template <class D>
HWY_INLINE auto load_levels(D, const uint8_t* from, int32_t flip) {
  const hn::Rebind<uint8_t, D> bytes;
  return hn::PromoteTo(hn::Rebind<int32_t, D>(),
                       hn::Xor(hn::LoadU(bytes, from), hn::Set(bytes, static_cast<uint8_t>(flip))));
}

template <class D>
HWY_INLINE auto load_steps(D d, const uint8_t* from, int32_t flip, int32_t zero) {
  return hn::Sub(load_levels(d, from, flip), hn::Set(hn::Rebind<int32_t, D>(), zero));
}

template <class D, class Ints>
HWY_INLINE void store_steps(D, Ints steps, const ByteOutput& output, uint8_t* to) {
  const hn::Rebind<int32_t, D> ints;
  const hn::Rebind<uint8_t, D> bytes;
  const auto levels = hn::DemoteTo(bytes, hn::Add(steps, hn::Set(ints, output.zero)));
  const auto raised = hn::Max(levels, hn::Set(bytes, static_cast<uint8_t>(output.low)));
  hn::StoreU(hn::Xor(raised, hn::Set(bytes, static_cast<uint8_t>(output.flip))), bytes, to);
}

// NaN gives the highest byte.
template <class D>
HWY_INLINE void store_rounded(D d, hn::Vec<D> steps, const ByteOutput& output, uint8_t* to) {
  const auto most = hn::Set(d, 256.0F);
  const auto bounded = hn::Max(hn::IfThenElse(hn::Lt(steps, most), steps, most), hn::Neg(most));
  store_steps(d, round_small(d, bounded), output, to);
}

template <class D>
HWY_INLINE int64_t add_fixed_from(D d, const BytePair pair, const uint8_t* a, const uint8_t* b,
                                  int64_t at, int64_t count, uint8_t* to) {
  const hn::Rebind<int32_t, D> ints;
  const int32_t flip = pair.output.flip;
  const auto lowers_negatives = hn::Set(ints, pair.rounds_halves_up ? 0 : -1);
  for (; at + kLanesOf<D> <= count; at += kLanesOf<D>) {
    const auto left = load_steps(d, a + at, flip, pair.zeros[0]);
    const auto right = load_steps(d, b + at, flip, pair.zeros[1]);
    auto sum = hn::Add(hn::Mul(left, hn::Set(ints, pair.multipliers[0])),
                       hn::Mul(right, hn::Set(ints, pair.multipliers[1])));
    sum = hn::Add(sum, hn::And(hn::ShiftRight<31>(sum), lowers_negatives));
    const auto halves = hn::ShiftRightSame(sum, pair.shift - 1);
    store_steps(d, hn::ShiftRight<1>(hn::Add(halves, hn::Set(ints, 1))), pair.output, to + at);
  }
  return at;
}

template <class D>
HWY_INLINE hn::Vec<D> load_reals(D d, const uint8_t* from, int32_t flip, float scale,
                                 int32_t zero) {
  return hn::MulAdd(hn::ConvertTo(d, load_steps(d, from, flip, flip)), hn::Set(d, scale),
                    hn::Set(d, scale * static_cast<float>(flip - zero)));
}

template <class D>
HWY_INLINE int64_t add_reals_from(D d, const BytePair pair, const uint8_t* a, const uint8_t* b,
                                  int64_t at, int64_t count, uint8_t* to) {
  const int32_t flip = pair.output.flip;
  for (; at + kLanesOf<D> <= count; at += kLanesOf<D>) {
    const auto sum = hn::Add(load_reals(d, a + at, flip, pair.scales[0], pair.zeros[0]),
                             load_reals(d, b + at, flip, pair.scales[1], pair.zeros[1]));
    store_rounded(d, hn::Mul(sum, hn::Set(d, pair.factor)), pair.output, to + at);
  }
  return at;
}

template <class D>
HWY_INLINE int64_t multiply_from(D d, const BytePair pair, const uint8_t* a, const uint8_t* b,
                                 int64_t at, int64_t count, uint8_t* to) {
  const int32_t flip = pair.output.flip;
  for (; at + kLanesOf<D> <= count; at += kLanesOf<D>) {
    const auto product = hn::Mul(hn::ConvertTo(d, load_steps(d, a + at, flip, pair.zeros[0])),
                                 hn::ConvertTo(d, load_steps(d, b + at, flip, pair.zeros[1])));
    store_rounded(d, hn::Mul(product, hn::Set(d, pair.factor)), pair.output, to + at);
  }
  return at;
}

template <class D>
HWY_INLINE int64_t combine_from(D d, const BytePair& pair, const uint8_t* a, const uint8_t* b,
                                int64_t at, int64_t count, uint8_t* to) {
  if (pair.kind == BytePair::Kind::FixedSum) return add_fixed_from(d, pair, a, b, at, count, to);
  if (pair.kind == BytePair::Kind::RealSum) return add_reals_from(d, pair, a, b, at, count, to);
  return multiply_from(d, pair, a, b, at, count, to);
}

void combine_run(const BytePair& pair, const uint8_t* a, const uint8_t* b, int64_t count,
                 uint8_t* to) {
  const int64_t at = combine_from(Floats(), pair, a, b, 0, count, to);
  if (at < count) combine_from(OneFloat(), pair, a, b, at, count, to);
}

template <class D>
HWY_INLINE int64_t affine_from(D d, const ByteAffine affine, const uint8_t* from, int64_t at,
                               int64_t count, uint8_t* to) {
  for (; at + kLanesOf<D> <= count; at += kLanesOf<D>) {
    const auto steps = hn::ConvertTo(d, load_steps(d, from + at, affine.output.flip, affine.zero));
    const auto unit = hn::Mul(hn::Sub(steps, hn::Set(d, affine.mean)), hn::Set(d, affine.factor));
    const auto real =
        affine.is_uniform
            ? hn::MulAdd(unit, hn::Set(d, *affine.weights), hn::Set(d, *affine.biases))
            : hn::MulAdd(unit, hn::LoadU(d, affine.weights + at), hn::LoadU(d, affine.biases + at));
    store_rounded(d, hn::Mul(real, hn::Set(d, affine.inverse_scale)), affine.output, to + at);
  }
  return at;
}

void affine_run(const ByteAffine& affine, const uint8_t* from, int64_t count, uint8_t* to) {
  affine_from(OneFloat(), affine, from, affine_from(Floats(), affine, from, 0, count, to), count,
              to);
}

template <class D>
HWY_INLINE int64_t max_from(D d, const ByteWindow window, int64_t at, int64_t channels,
                            int32_t flip, uint8_t* to) {
  const auto flips = hn::Set(d, static_cast<uint8_t>(flip));
  for (; at + kLanesOf<D> <= channels; at += kLanesOf<D>) {
    auto most = hn::Zero(d);
    for (int64_t z = 0; z < window.counts[0]; ++z) {
      for (int64_t y = 0; y < window.counts[1]; ++y) {
        const uint8_t* row = window.first + z * window.steps[0] + y * window.steps[1] + at;
        for (int64_t x = 0; x < window.counts[2]; ++x)
          most = hn::Max(most, hn::Xor(hn::LoadU(d, row + x * window.steps[2]), flips));
      }
    }
    hn::StoreU(hn::Xor(most, flips), d, to + at);
  }
  return at;
}

void max_run(const ByteWindow& window, int64_t channels, int32_t flip, uint8_t* to) {
  int64_t at = max_from(Bytes(), window, 0, channels, flip, to);
  at = max_from(EightBytes(), window, at, channels, flip, to);
  max_from(OneByte(), window, at, channels, flip, to);
}

// `Width` vectors at a time share the cost of walking the window.
template <int64_t Width, class D>
HWY_INLINE int64_t average_from(D d, const ByteWindow window, int64_t at, int64_t channels,
                                const ByteAverage average, uint8_t* to) {
  const hn::Rebind<int32_t, D> ints;
  for (; at + Width * kLanesOf<D> <= channels; at += Width * kLanesOf<D>) {
    hn::Vec<decltype(ints)> sums[Width];
    LITEVM_UNROLLED
    for (auto& sum : sums) sum = hn::Set(ints, average.bias);
    for (int64_t z = 0; z < window.counts[0]; ++z) {
      for (int64_t y = 0; y < window.counts[1]; ++y) {
        const uint8_t* row = window.first + z * window.steps[0] + y * window.steps[1] + at;
        for (int64_t x = 0; x < window.counts[2]; ++x) {
          const uint8_t* pixel = row + x * window.steps[2];
          LITEVM_UNROLLED
          for (int64_t i = 0; i < Width; ++i)
            sums[i] =
                hn::Add(sums[i], load_levels(d, pixel + i * kLanesOf<D>, average.output.flip));
        }
      }
    }
    LITEVM_UNROLLED
    for (int64_t i = 0; i < Width; ++i) {
      const auto scaled = hn::Mul(hn::ConvertTo(d, sums[i]), hn::Set(d, average.factor));
      store_rounded(d, hn::Add(scaled, hn::Set(d, average.addend)), average.output,
                    to + at + i * kLanesOf<D>);
    }
  }
  return at;
}

void average_run(const ByteWindow& window, int64_t channels, const ByteAverage& average,
                 uint8_t* to) {
  int64_t at = average_from<4>(Floats(), window, 0, channels, average, to);
  at = average_from<1>(Floats(), window, at, channels, average, to);
  average_from<1>(OneFloat(), window, at, channels, average, to);
}

template <class D>
HWY_INLINE hn::Vec<D> between(D d, hn::Vec<D> first, hn::Vec<D> second, float fraction,
                              bool is_fused) {
  const auto earlier = hn::Mul(first, hn::Set(d, 1 - fraction));
  const auto weight = hn::Set(d, fraction);
  return is_fused ? hn::MulAdd(second, weight, earlier) : hn::Add(hn::Mul(second, weight), earlier);
}

template <class D>
HWY_INLINE int64_t blend_from(D d, const ByteCorners corners, int64_t at, int64_t channels,
                              const ByteOutput output, uint8_t* to) {
  for (; at + kLanesOf<D> <= channels; at += kLanesOf<D>) {
    hn::Vec<D> levels[4];
    LITEVM_UNROLLED
    for (size_t i = 0; i < 4; ++i)
      levels[i] = hn::ConvertTo(d, load_steps(d, corners.pixels[i] + at, output.flip, output.flip));
    const auto top = between(d, levels[0], levels[1], corners.right, corners.is_fused);
    const auto bottom = between(d, levels[2], levels[3], corners.right, corners.is_fused);
    const auto level = between(d, top, bottom, corners.down, corners.is_fused);
    const auto zero = hn::Set(d, static_cast<float>(output.zero - output.flip));
    store_rounded(d, hn::Sub(level, zero), output, to + at);
  }
  return at;
}

void blend_run(const ByteCorners& corners, int64_t channels, const ByteOutput& output,
               uint8_t* to) {
  const int64_t at = blend_from(Floats(), corners, 0, channels, output, to);
  blend_from(OneFloat(), corners, at, channels, output, to);
}

template <class D>
HWY_INLINE int64_t clamp_from(D d, const uint8_t* from, int64_t at, int64_t count, int32_t flip,
                              int32_t low, int32_t high, uint8_t* to) {
  const auto flips = hn::Set(d, static_cast<uint8_t>(flip));
  const auto lows = hn::Set(d, static_cast<uint8_t>(low));
  const auto highs = hn::Set(d, static_cast<uint8_t>(high));
  for (; at + kLanesOf<D> <= count; at += kLanesOf<D>) {
    const auto levels = hn::Xor(hn::LoadU(d, from + at), flips);
    hn::StoreU(hn::Xor(hn::Min(hn::Max(levels, lows), highs), flips), d, to + at);
  }
  return at;
}

void clamp_run(const uint8_t* from, int64_t count, int32_t flip, int32_t low, int32_t high,
               uint8_t* to) {
  const int64_t at = clamp_from(Bytes(), from, 0, count, flip, low, high, to);
  clamp_from(OneByte(), from, at, count, flip, low, high, to);
}

template <int Groups, class D>
void interleave_by_vectors(D d, const uint8_t* from, int64_t rows, int64_t size, uint8_t* to) {
  for (int64_t row = 0; row < rows; ++row, from += Groups * size, to += Groups * size) {
    for (int64_t next = 0; next < size; next += kLanesOf<D>) {
      const int64_t at = vector_start<D>(next, size);
      const auto first = hn::LoadU(d, from + at);
      const auto second = hn::LoadU(d, from + size + at);
      if constexpr (Groups == 2) {
        hn::StoreInterleaved2(first, second, d, to + 2 * at);
      } else if constexpr (Groups == 3) {
        hn::StoreInterleaved3(first, second, hn::LoadU(d, from + 2 * size + at), d, to + 3 * at);
      } else {
        hn::StoreInterleaved4(first, second, hn::LoadU(d, from + 2 * size + at),
                              hn::LoadU(d, from + 3 * size + at), d, to + 4 * at);
      }
    }
  }
}

void interleave_run(const uint8_t* from, int64_t rows, int64_t groups, int64_t size, uint8_t* to) {
  // Not wider, since the groups of a ShuffleNet have as few as 24 channels.
  using D = hn::CappedTag<uint8_t, 16>;
  if (size >= kLanesOf<D>) {
    if (groups == 2) return interleave_by_vectors<2>(D(), from, rows, size, to);
    if (groups == 3) return interleave_by_vectors<3>(D(), from, rows, size, to);
    if (groups == 4) return interleave_by_vectors<4>(D(), from, rows, size, to);
  }
  for (int64_t row = 0; row < rows; ++row, to += groups * size) {
    for (int64_t group = 0; group < groups; ++group) {
      for (int64_t i = 0; i < size; ++i) to[i * groups + group] = *from++;
    }
  }
}

}  // namespace
}  // namespace litevm::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace litevm::kernels {

void combine_bytes(SimdTarget target, const BytePair& pair, const uint8_t* a, const uint8_t* b,
                   int64_t count, uint8_t* to) {
  LITEVM_DISPATCH(target, combine_run)(pair, a, b, count, to);
}

void affine_bytes(SimdTarget target, const ByteAffine& affine, const uint8_t* from, int64_t count,
                  uint8_t* to) {
  LITEVM_DISPATCH(target, affine_run)(affine, from, count, to);
}

void max_of_bytes(SimdTarget target, const ByteWindow& window, int64_t channels, int32_t flip,
                  uint8_t* to) {
  LITEVM_DISPATCH(target, max_run)(window, channels, flip, to);
}

void average_of_bytes(SimdTarget target, const ByteWindow& window, int64_t channels,
                      const ByteAverage& average, uint8_t* to) {
  LITEVM_DISPATCH(target, average_run)(window, channels, average, to);
}

void blend_bytes(SimdTarget target, const ByteCorners& corners, int64_t channels,
                 const ByteOutput& output, uint8_t* to) {
  LITEVM_DISPATCH(target, blend_run)(corners, channels, output, to);
}

void clamp_bytes(SimdTarget target, const uint8_t* from, int64_t count, int32_t flip, int32_t low,
                 int32_t high, uint8_t* to) {
  LITEVM_DISPATCH(target, clamp_run)(from, count, flip, low, high, to);
}

void interleave_bytes(SimdTarget target, const uint8_t* from, int64_t rows, int64_t groups,
                      int64_t size, uint8_t* to) {
  LITEVM_DISPATCH(target, interleave_run)(from, rows, groups, size, to);
}

void look_up_bytes(const std::array<uint8_t, 256>& table, const uint8_t* from, int64_t count,
                   uint8_t* to) {
#pragma GCC unroll 8
  for (int64_t i = 0; i < count; ++i) to[i] = table[from[i]];
}

}  // namespace litevm::kernels
#endif
