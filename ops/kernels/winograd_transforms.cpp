#include "ops/kernels/winograd_transforms.h"

#include "ops/kernels/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/kernels/winograd_transforms.cpp"
#include <hwy/foreach_target.h>

#include "ops/kernels/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace litevm::kernels::HWY_NAMESPACE {
namespace {

HWY_INLINE Vector times(float factor, Vector value) {
  return hn::Mul(hn::Set(Floats(), factor), value);
}

HWY_INLINE Vector times_plus(float factor, Vector value, Vector addend) {
  return hn::MulAdd(hn::Set(Floats(), factor), value, addend);
}

// The transforms along one axis. The factors that belong to the filter's are moved into the other
// two, where they are free. This one interpolates at 0, 1, -1 and infinity.
struct TileOf2 {
  static constexpr int kOutputs = 2;
  static constexpr int kPoints = 4;
  static constexpr float kInner[] = {1, -1};

  static HWY_INLINE void filter(const Vector* g, Vector* to) {
    const Vector even = hn::Add(g[0], g[2]);
    to[0] = g[0];
    to[1] = hn::Add(even, g[1]);
    to[2] = hn::Sub(even, g[1]);
    to[3] = g[2];
  }
  static HWY_INLINE void input(const Vector* x, Vector* to) {
    to[0] = hn::Sub(x[0], x[2]);
    to[1] = hn::Add(x[1], x[2]);
    to[2] = hn::Sub(x[2], x[1]);
    to[3] = hn::Sub(x[3], x[1]);
  }
  static HWY_INLINE void output(const Vector* m, Vector* to) {
    to[0] = times_plus(0.5F, hn::Add(m[1], m[2]), m[0]);
    to[1] = times_plus(0.5F, hn::Sub(m[1], m[2]), m[3]);
  }
};

// Interpolates at 0, a, -a, b, -b and infinity. Points on either side of 1 round several times less
// than the customary 1 and 2, and these have powers that are exact in binary.
struct TileOf4 {
  static constexpr int kOutputs = 4;
  static constexpr int kPoints = 6;
  static constexpr float kA = 0.625F;
  static constexpr float kB = 1.5F;
  static constexpr float kInner[] = {kA, -kA, kB, -kB};
  static constexpr float kA2 = kA * kA;
  static constexpr float kB2 = kB * kB;
  static constexpr double kFactorOfA = 1 / (2.0 * kA2 * (kA2 - kB2));
  static constexpr double kFactorOfB = 1 / (2.0 * kB2 * (kB2 - kA2));

  // A polynomial at `point` and at its negative, from its even and odd parts.
  static HWY_INLINE void pair(float point, Vector even, Vector odd, Vector* to) {
    to[0] = times_plus(point, odd, even);
    to[1] = hn::NegMulAdd(hn::Set(Floats(), point), odd, even);
  }

  static HWY_INLINE void filter(const Vector* g, Vector* to) {
    to[0] = g[0];
    pair(kA, times_plus(kA2, g[2], g[0]), g[1], to + 1);
    pair(kB, times_plus(kB2, g[2], g[0]), g[1], to + 3);
    to[5] = g[2];
  }

  static HWY_INLINE void input(const Vector* x, Vector* to) {
    to[0] = times_plus(1 / (kA2 * kB2), times_plus(-(kA2 + kB2), x[2], x[4]), x[0]);
    pair(kA, times_plus(-kB2, x[2], x[4]), times_plus(-kB2, x[1], x[3]), to + 1);
    pair(kB, times_plus(-kA2, x[2], x[4]), times_plus(-kA2, x[1], x[3]), to + 3);
    to[5] = times_plus(kA2 * kB2, x[1], times_plus(-(kA2 + kB2), x[3], x[5]));
  }

  static HWY_INLINE void output(const Vector* m, Vector* to) {
    const auto a = [](double power) { return static_cast<float>(kFactorOfA * power); };
    const auto b = [](double power) { return static_cast<float>(kFactorOfB * power); };
    const Vector even_a = hn::Add(m[1], m[2]);
    const Vector odd_a = hn::Sub(m[1], m[2]);
    const Vector even_b = hn::Add(m[3], m[4]);
    const Vector odd_b = hn::Sub(m[3], m[4]);
    to[0] = times_plus(a(1), even_a, times_plus(b(1), even_b, m[0]));
    to[1] = times_plus(a(kA), odd_a, times(b(kB), odd_b));
    to[2] = times_plus(a(kA2), even_a, times(b(kB2), even_b));
    to[3] = times_plus(a(kA2 * kA), odd_a, times_plus(b(kB2 * kB), odd_b, m[5]));
  }
};

// The first half of a 2-D transform: takes each row of an In x In square through `Transform`, and
// leaves the result transposed, so that the second half also works on rows.
template <int In, int Out, auto Transform, class Address>
HWY_INLINE void transform_rows(const Address& address, Vector (&to)[Out][In]) {
  LITEVM_UNROLLED for (int y = 0; y < In; ++y) {
    Vector row[In];
    Vector result[Out];
    LITEVM_UNROLLED for (int x = 0; x < In; ++x) row[x] = hn::LoadU(Floats(), address(y, x));
    Transform(row, result);
    LITEVM_UNROLLED for (int x = 0; x < Out; ++x) to[x][y] = result[x];
  }
}

// The first and last columns are those of the filter. The others are its rows' polynomials at a
// point.
template <class Tile, bool IsOuter>
void transform_filter_column(const FilterTaps& shared, float point, float* points,
                             int64_t point_stride) {
  const FilterTaps taps = shared;  // A copy, which the stores cannot alias.
  for (int64_t input = 0; input < taps.inputs; ++input) {
    const float* from = taps.data + input * 9 * taps.panel_width;
    for (const float* end = from + taps.width; from != end; from += kLanes, points += kLanes) {
      Vector column[3];
      LITEVM_UNROLLED for (int y = 0; y < 3; ++y) {
        const float* row = from + 3 * y * taps.panel_width;
        column[y] = hn::LoadU(Floats(), row);
        if constexpr (!IsOuter) {
          const Vector rest = times_plus(point, hn::LoadU(Floats(), row + 2 * taps.panel_width),
                                         hn::LoadU(Floats(), row + taps.panel_width));
          column[y] = times_plus(point, rest, column[y]);
        }
      }
      Vector result[Tile::kPoints];
      Tile::filter(column, result);
      LITEVM_UNROLLED for (int y = 0; y < Tile::kPoints; ++y)
          hn::StoreU(result[y], Floats(), points + y * point_stride);
    }
  }
}

template <class Tile>
void transform_filter(const FilterTaps& taps, int64_t column, float* points, int64_t point_stride) {
  if (column > 0 && column + 1 < Tile::kPoints)
    return transform_filter_column<Tile, false>(taps, Tile::kInner[column - 1], points,
                                                point_stride);
  FilterTaps outer = taps;
  if (column > 0) outer.data += 2 * taps.panel_width;
  transform_filter_column<Tile, true>(outer, 0, points, point_stride);
}

// Each point is a stream of its own, and there are more of them than a CPU follows by itself.
constexpr int64_t kLineFloats = 16;
constexpr int64_t kPrefetchAhead = 2 * kLineFloats;

// Points at the square of pixels that a tile reads. Those in the padding are `zeros`.
template <int Size>
HWY_INLINE void point_at_pixels(const Windows& windows, const TileCorner& corner,
                                const Lines& image, const float* zeros,
                                const float* (&pixels)[Size][Size]) {
  const int64_t left = corner.x - windows.x.padding;
  const bool has_all_columns = left >= 0 && left + Size <= windows.x.input;
  for (int y = 0; y < Size; ++y) {
    const int64_t at = corner.y - windows.y.padding + y;
    if (!windows.y.contains(at)) {
      std::fill_n(pixels[y], Size, zeros);
      continue;
    }
    const float* line = image.data + (corner.image * windows.y.input + at) * image.line_stride;
    for (int x = 0; x < Size; ++x) {
      const bool is_inside = has_all_columns || windows.x.contains(left + x);
      pixels[y][x] = is_inside ? line + (left + x) * image.pixel_stride : zeros;
    }
  }
}

template <class Tile>
void transform_input(const Windows& windows, Range tiles, const Lines& image, int64_t channels,
                     const float* zeros, TilePoints points) {
  constexpr int kSize = Tile::kPoints;
  TileCorner corner(windows, Tile::kOutputs, tiles.begin);
  for (int64_t tile = 0; tile < tiles.size(); ++tile, corner.advance(windows)) {
    const float* pixels[kSize][kSize];
    point_at_pixels(windows, corner, image, zeros, pixels);
    float* to = points.data + tile * points.tile_stride;
    for (int64_t next = 0; next < channels; next += kLanes) {
      const int64_t channel = vector_start(next, channels);
      const auto address = [&](int y, int x) { return pixels[y][x] + channel; };
      Vector columns[kSize][kSize];
      transform_rows<kSize, kSize, Tile::input>(address, columns);
      int64_t at = channel;
      LITEVM_UNROLLED for (int x = 0; x < kSize; ++x) {
        Vector result[kSize];
        Tile::input(columns[x], result);
        LITEVM_UNROLLED for (int y = 0; y < kSize; ++y, at += points.point_stride) {
          __builtin_prefetch(to + at + kPrefetchAhead);
          hn::StoreU(result[y], Floats(), to + at);
        }
      }
    }
  }
}

// The slow way out, for a line of a tile that is cut short by the image or by its channels.
HWY_NOINLINE void store_ragged(const Vector* values, int64_t pixels, int64_t count,
                               const Output& output, int64_t channels) {
  for (int64_t x = 0; x < pixels; ++x) {
    float lanes[kLanes];
    hn::StoreU(values[x], Floats(), lanes);
    store_results(lanes, count, output + x * channels);
  }
}

HWY_INLINE void prefetch_pixels(const Output& output, int64_t height, int64_t width, int64_t line,
                                int64_t channels, int64_t columns) {
  for (int64_t y = 0; y < height; ++y) {
    for (int64_t x = 0; x < width; ++x) {
      const Output pixel = output + (y * line + x * channels);
      for (int64_t i = 0; i < columns; i += kLineFloats) {
        __builtin_prefetch(pixel.data + i);
        if (pixel.residual != nullptr) __builtin_prefetch(pixel.residual + i);
      }
    }
  }
}

template <class Tile>
bool transform_output(const Windows& windows, Range tiles, TilePoints points, const float* bias,
                      int64_t columns, const Output& output, int64_t channels) {
  constexpr int kSize = Tile::kOutputs;
  const Floats d;
  const int64_t line = windows.x.output * channels;
  Vector total = hn::Zero(d);
  TileCorner corner(windows, kSize, tiles.begin);
  for (int64_t tile = 0; tile < tiles.size(); ++tile, corner.advance(windows)) {
    const int64_t height = std::min<int64_t>(windows.y.output - corner.y, kSize);
    const int64_t width = std::min<int64_t>(windows.x.output - corner.x, kSize);
    const Output first = output + corner.pixel(windows) * channels;
    if (corner.x + 2 * kSize <= windows.x.output)
      prefetch_pixels(first + kSize * channels, height, kSize, line, channels, columns);
    for (int64_t channel = 0; channel < columns; channel += kLanes) {
      const float* from = points.data + tile * points.tile_stride + channel;
      const auto address = [&](int x, int y) {
        const float* at = from + (x * Tile::kPoints + y) * points.point_stride;
        __builtin_prefetch(at + kPrefetchAhead);
        return at;
      };
      Vector rows[kSize][Tile::kPoints];
      transform_rows<Tile::kPoints, kSize, Tile::output>(address, rows);
      const Vector shift = hn::Load(d, bias + channel);
      const bool is_whole = width == kSize && channel + kLanes <= columns;
      for (int64_t y = 0; y < height; ++y) {
        Vector sums[kSize];
        Tile::output(rows[y], sums);
        // Between them, the two ends of a row depend on all of its points.
        total = hn::Add(total, hn::Add(sums[0], sums[kSize - 1]));
        const int64_t offset = y * line + channel;
        if (HWY_LIKELY(is_whole)) {
          LITEVM_UNROLLED for (int x = 0; x < kSize; ++x)
              store_result(d, hn::Add(sums[x], shift), first, offset + x * channels);
        } else {
          Vector shifted[kSize];
          LITEVM_UNROLLED for (int x = 0; x < kSize; ++x) shifted[x] = hn::Add(sums[x], shift);
          store_ragged(shifted, width, std::min(columns - channel, kLanes), first + offset,
                       channels);
        }
      }
    }
  }
  return hn::AllTrue(d, hn::IsFinite(total));
}

template <class Tile>
constexpr WinogradTransforms kTransforms{transform_filter<Tile>, transform_input<Tile>,
                                         transform_output<Tile>};

WinogradTransforms transforms_for(int64_t tile_size) {
  return tile_size == 2 ? kTransforms<TileOf2> : kTransforms<TileOf4>;
}

}  // namespace
}  // namespace litevm::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace litevm::kernels {

WinogradTransforms winograd_transforms(SimdTarget target, int64_t tile_size) {
  return LITEVM_DISPATCH(target, transforms_for)(tile_size);
}

}  // namespace litevm::kernels
#endif
