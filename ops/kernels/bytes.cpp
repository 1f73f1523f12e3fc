#include "ops/kernels/bytes.h"

#include "ops/kernels/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/kernels/bytes.cpp"
#include <hwy/foreach_target.h>

#include "ops/kernels/int8_dot-inl.h"

HWY_BEFORE_NAMESPACE();
namespace litevm::kernels::HWY_NAMESPACE {
namespace {

// Each `_from` function does whole vectors from `at`, and returns where it stopped. Their settings
// come by value, since a store of bytes could otherwise change them as far as the compiler knows.

using Bytes = hn::ScalableTag<uint8_t>;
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

// A multiplier is split in two, so that both halves fit a dot product of int16.
void add_fixed(const BytePair pair, const uint8_t* a, const uint8_t* b, int64_t count,
               uint8_t* to) {
  constexpr int kLowBits = 11;
  constexpr int32_t kLowMask = (1 << kLowBits) - 1;
  const auto [left, right] = pair.multipliers;
  const auto lows = hn::Set(Ints(), (left & kLowMask) | (right & kLowMask) << 16);
  const auto highs = hn::Set(Ints(), left >> kLowBits | right >> kLowBits << 16);
  const auto bias = hn::Set(Ints(), -(left * pair.zeros[0] + right * pair.zeros[1]));
  const auto lowers_negatives = hn::Set(Ints(), pair.rounds_halves_up ? 0 : -1);
  const Narrower narrower(pair.output.zero, pair.output.low, pair.output.flip);
  std::array<uint8_t, kStrip> staged[3] = {};
  for (int64_t at = 0; at < count; at += kStrip) {
    const bool is_whole = at + kStrip <= count;
    const uint8_t* operands[2] = {a + at, b + at};
    for (int i = 0; !is_whole && i < 2; ++i) {
      std::copy_n(operands[i], count - at, staged[i].data());
      operands[i] = staged[i].data();
    }
    hn::Vec<Ints> steps[4];
    spread<Pairs>(Ints(), operands, 0, static_cast<uint8_t>(pair.output.flip), steps);
    LITEVM_UNROLLED
    for (auto& step : steps) {
      Pairs::Sums<Ints> low;
      Pairs::Sums<Ints> high;
      low.start(bias);
      low.add(step, lows);
      high.start(hn::Zero(Ints()));
      high.add(step, highs);
      auto sum = hn::Add(low.total(), hn::ShiftLeft<kLowBits>(high.total()));
      sum = hn::Add(sum, hn::And(hn::ShiftRight<31>(sum), lowers_negatives));
      const auto halves = hn::ShiftRightSame(sum, pair.shift - 1);
      step = hn::ShiftRight<1>(hn::Add(halves, hn::Set(Ints(), 1)));
    }
    narrower.store_blocks(Ints(), steps, is_whole ? to + at : staged[2].data());
    if (!is_whole) std::copy_n(staged[2].data(), count - at, to + at);
  }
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
  if (pair.kind == BytePair::Kind::RealSum) return add_reals_from(d, pair, a, b, at, count, to);
  return multiply_from(d, pair, a, b, at, count, to);
}

void combine_run(const BytePair& pair, const uint8_t* a, const uint8_t* b, int64_t count,
                 uint8_t* to) {
  if (pair.kind == BytePair::Kind::FixedSum) return add_fixed(pair, a, b, count, to);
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

// Calls visit(offset from window.first) for each pixel of the window.
template <class Visit>
HWY_INLINE void walk(const ByteWindow& window, const Visit& visit) {
  for (int64_t z = 0; z < window.counts[0]; ++z) {
    for (int64_t y = 0; y < window.counts[1]; ++y) {
      for (int64_t x = 0; x < window.counts[2]; ++x)
        visit(z * window.steps[0] + y * window.steps[1] + x * window.steps[2]);
    }
  }
}

// Four results at a time share the cost of walking the window. Past the last, that one repeats.
template <class D>
HWY_FLATTEN void max_with(const ByteWindow window, int64_t channels, int32_t flip, uint8_t* to) {
  if constexpr (kLanesOf<D> != 1) {
    using Next = hn::CappedTag<uint8_t, kLanesOf<D> <= 8 ? 1 : kLanesOf<D> / 2>;
    if (channels < kLanesOf<D>) return max_with<Next>(window, channels, flip, to);
  }
  const D d;
  const auto flips = hn::Set(d, static_cast<uint8_t>(flip));
  for (int64_t first = 0; first < window.repeats; first += 4) {
    for (int64_t next = 0; next < channels; next += kLanesOf<D>) {
      const int64_t at = vector_start<D>(next, channels);
      hn::Vec<D> most[4];
      const uint8_t* from[4];
      LITEVM_UNROLLED
      for (int i = 0; i < 4; ++i) {
        most[i] = hn::Zero(d);
        from[i] = window.first + std::min(first + i, window.repeats - 1) * window.stride + at;
      }
      walk(window, [&](int64_t offset) HWY_ATTR {
        LITEVM_UNROLLED
        for (int i = 0; i < 4; ++i)
          most[i] = hn::Max(most[i], hn::Xor(hn::LoadU(d, from[i] + offset), flips));
      });
      LITEVM_UNROLLED
      for (int i = 0; i < 4; ++i) {
        hn::StoreU(hn::Xor(most[i], flips), d,
                   to + std::min(first + i, window.repeats - 1) * channels + at);
      }
    }
  }
}

void max_run(const ByteWindow& window, int64_t channels, int32_t flip, uint8_t* to) {
  max_with<Bytes>(window, channels, flip, to);
}

#if HWY_TARGET != HWY_SCALAR
HWY_INLINE void average_strips(const ByteWindow window, int64_t channels, const ByteAverage average,
                               uint8_t* to) {
  const hn::Repartition<int16_t, Ints> shorts;
  const auto flips = hn::Set(Bytes(), static_cast<uint8_t>(average.output.flip));
  const Narrower narrower(average.output.zero, average.output.low, average.output.flip);
  for (int64_t result = 0; result < window.repeats; ++result, to += channels) {
    for (int64_t next = 0; next < channels; next += kStrip) {
      const int64_t at = vector_start<Bytes>(next, channels);
      const uint8_t* from = window.first + result * window.stride + at;
      hn::Vec<Ints> sums[4];
      LITEVM_UNROLLED
      for (auto& sum : sums) sum = hn::Set(Ints(), average.bias);
      walk(window, [&](int64_t offset) HWY_ATTR {
        const auto levels = hn::Xor(hn::LoadU(Bytes(), from + offset), flips);
        LITEVM_UNROLLED
        for (int i = 0; i < 4; i += 2) {
          const auto half =
              hn::BitCast(shorts, i == 0 ? hn::InterleaveLower(Bytes(), levels, hn::Zero(Bytes()))
                                         : hn::InterleaveUpper(Bytes(), levels, hn::Zero(Bytes())));
          sums[i] = hn::Add(sums[i], hn::ZipLower(Ints(), half, hn::Zero(shorts)));
          sums[i + 1] = hn::Add(sums[i + 1], hn::ZipUpper(Ints(), half, hn::Zero(shorts)));
        }
      });
      LITEVM_UNROLLED
      for (auto& sum : sums) {
        const auto scaled =
            hn::Mul(hn::ConvertTo(Floats(), sum), hn::Set(Floats(), average.factor));
        sum = round_to_steps(Floats(), hn::Add(scaled, hn::Set(Floats(), average.addend)));
      }
      narrower.store_blocks(Ints(), sums, to + at);
    }
  }
}
#endif

template <class D>
HWY_INLINE void average_vectors(D d, const ByteWindow window, int64_t channels,
                                const ByteAverage average, uint8_t* to) {
  for (int64_t result = 0; result < window.repeats; ++result, to += channels) {
    for (int64_t next = 0; next < channels; next += kLanesOf<D>) {
      const int64_t at = vector_start<D>(next, channels);
      const uint8_t* from = window.first + result * window.stride + at;
      auto sum = hn::Set(hn::Rebind<int32_t, D>(), average.bias);
      walk(window, [&](int64_t offset) HWY_ATTR {
        sum = hn::Add(sum, load_levels(d, from + offset, average.output.flip));
      });
      const auto scaled = hn::Mul(hn::ConvertTo(d, sum), hn::Set(d, average.factor));
      store_rounded(d, hn::Add(scaled, hn::Set(d, average.addend)), average.output, to + at);
    }
  }
}

HWY_FLATTEN void average_run(const ByteWindow& window, int64_t channels, const ByteAverage& average,
                             uint8_t* to) {
#if HWY_TARGET != HWY_SCALAR
  if (channels >= kStrip) return average_strips(window, channels, average, to);
#endif
  if (channels >= kLanes) return average_vectors(Floats(), window, channels, average, to);
  average_vectors(OneFloat(), window, channels, average, to);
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
