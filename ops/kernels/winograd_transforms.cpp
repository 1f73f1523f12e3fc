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

// The transforms along one axis. This one interpolates at 0, 1, -1 and infinity.
struct TileOf2 {
  static constexpr int kOutputs = 2;
  static constexpr int kPoints = 4;

  static HWY_INLINE void filter(const Vector* g, Vector* to) {
    const Vector even = hn::Add(g[0], g[2]);
    to[0] = g[0];
    to[1] = times(0.5F, hn::Add(even, g[1]));
    to[2] = times(0.5F, hn::Sub(even, g[1]));
    to[3] = g[2];
  }
  static HWY_INLINE void input(const Vector* x, Vector* to) {
    to[0] = hn::Sub(x[0], x[2]);
    to[1] = hn::Add(x[1], x[2]);
    to[2] = hn::Sub(x[2], x[1]);
    to[3] = hn::Sub(x[3], x[1]);
  }
  static HWY_INLINE void output(const Vector* m, Vector* to) {
    to[0] = hn::Add(hn::Add(m[1], m[2]), m[0]);
    to[1] = hn::Add(hn::Sub(m[1], m[2]), m[3]);
  }
};

// Interpolates at 0, a, -a, b, -b and infinity. Points on either side of 1 round several times less
// than the customary 1 and 2, and these have powers that are exact in binary.
struct TileOf4 {
  static constexpr int kOutputs = 4;
  static constexpr int kPoints = 6;
  static constexpr float kA = 0.625F;
  static constexpr float kB = 1.5F;
  static constexpr float kA2 = kA * kA;
  static constexpr float kB2 = kB * kB;

  // The filter at `point` and at its negative. `other` is the other point.
  static HWY_INLINE void filter_pair(const Vector* g, float point, float other, Vector* to) {
    const float norm = 1 / (2 * point * point * (point * point - other * other));
    const Vector even = times_plus(point * point, g[2], g[0]);
    to[0] = times(norm, times_plus(point, g[1], even));
    to[1] = times(norm, times_plus(-point, g[1], even));
  }
  static HWY_INLINE void filter(const Vector* g, Vector* to) {
    to[0] = times(1 / (kA2 * kB2), g[0]);
    filter_pair(g, kA, kB, to + 1);
    filter_pair(g, kB, kA, to + 3);
    to[5] = g[2];
  }

  static HWY_INLINE void input_pair(const Vector* x, float point, float other, Vector* to) {
    const Vector even = times_plus(-other * other, x[2], x[4]);
    const Vector odd = times_plus(-other * other, x[1], x[3]);
    to[0] = times_plus(point, odd, even);
    to[1] = hn::NegMulAdd(hn::Set(Floats(), point), odd, even);
  }
  static HWY_INLINE void input(const Vector* x, Vector* to) {
    to[0] = times_plus(kA2 * kB2, x[0], times_plus(-(kA2 + kB2), x[2], x[4]));
    input_pair(x, kA, kB, to + 1);
    input_pair(x, kB, kA, to + 3);
    to[5] = times_plus(kA2 * kB2, x[1], times_plus(-(kA2 + kB2), x[3], x[5]));
  }

  static HWY_INLINE void output(const Vector* m, Vector* to) {
    const Vector even_a = hn::Add(m[1], m[2]);
    const Vector odd_a = hn::Sub(m[1], m[2]);
    const Vector even_b = hn::Add(m[3], m[4]);
    const Vector odd_b = hn::Sub(m[3], m[4]);
    to[0] = hn::Add(hn::Add(even_a, even_b), m[0]);
    to[1] = times_plus(kA, odd_a, times(kB, odd_b));
    to[2] = times_plus(kA2, even_a, times(kB2, even_b));
    to[3] = times_plus(kA2 * kA, odd_a, times_plus(kB2 * kB, odd_b, m[5]));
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

// Takes a square into the domain. Its points are numbered column by column.
template <int In, int Out, auto Transform, class Address>
HWY_INLINE void to_points(const Address& address, float* points, int64_t point_stride) {
  Vector columns[Out][In];
  transform_rows<In, Out, Transform>(address, columns);
  int64_t at = 0;
  LITEVM_UNROLLED for (int x = 0; x < Out; ++x) {
    Vector result[Out];
    Transform(columns[x], result);
    LITEVM_UNROLLED for (int y = 0; y < Out; ++y, at += point_stride) {
      hn::StoreU(result[y], Floats(), points + at);
    }
  }
}

template <class Tile>
void transform_filter(const float* taps, int64_t count, float* points) {
  for (int64_t i = 0; i < count; i += kLanes) {
    const auto address = [&](int y, int x) { return taps + (y * 3 + x) * count + i; };
    to_points<3, Tile::kPoints, Tile::filter>(address, points + i, count);
  }
}

// The first output of a tile.
struct Corner {
  int64_t image;
  int64_t y;
  int64_t x;

  Corner(const Windows& windows, int64_t size, int64_t tile) {
    const int64_t across = divide_up(windows.x.output, size);
    const int64_t down = divide_up(windows.y.output, size);
    image = tile / across / down;
    y = tile / across % down * size;
    x = tile % across * size;
  }
};

template <class Tile>
void transform_input(const Windows& windows, Range tiles, const float* image, int64_t channels,
                     TilePoints points) {
  constexpr int kSize = Tile::kPoints;
  static constexpr float kZeros[kLanes] = {};
  for (int64_t tile = tiles.begin; tile < tiles.end; ++tile) {
    const Corner corner(windows, Tile::kOutputs, tile);
    // A pixel in the padding reads kZeros, with a mask that cancels the channel.
    const float* pixels[kSize][kSize];
    int64_t masks[kSize][kSize];
    for (int y = 0; y < kSize; ++y) {
      const int64_t line = corner.y - windows.y.padding + y;
      for (int x = 0; x < kSize; ++x) {
        const int64_t column = corner.x - windows.x.padding + x;
        const bool is_inside = windows.y.contains(line) && windows.x.contains(column);
        const int64_t row = corner.image * windows.y.input + line;
        pixels[y][x] = is_inside ? image + (row * windows.x.input + column) * channels : kZeros;
        masks[y][x] = is_inside ? -1 : 0;
      }
    }
    float* to = points.data + (tile - tiles.begin) * points.tile_stride;
    for (int64_t next = 0; next < channels; next += kLanes) {
      const int64_t channel = vector_start(next, channels);
      const auto address = [&](int y, int x) { return pixels[y][x] + (channel & masks[y][x]); };
      to_points<kSize, kSize, Tile::input>(address, to + channel, points.point_stride);
    }
  }
}

HWY_NOINLINE void store_ragged(Vector value, int64_t count, const Output& output) {
  float lanes[kLanes];
  hn::StoreU(value, Floats(), lanes);
  store_results(lanes, count, output);
}

template <class Tile>
bool transform_output(const Windows& windows, Range tiles, TilePoints points, const float* bias,
                      int64_t columns, const Output& output, int64_t channels) {
  constexpr int kSize = Tile::kOutputs;
  const Floats d;
  const int64_t line = windows.x.output * channels;
  Vector total = hn::Zero(d);
  for (int64_t tile = tiles.begin; tile < tiles.end; ++tile) {
    const Corner corner(windows, kSize, tile);
    const int64_t height = windows.y.output - corner.y;
    const int64_t width = windows.x.output - corner.x;
    const Output first =
        output + ((corner.image * windows.y.output + corner.y) * line + corner.x * channels);
    for (int64_t channel = 0; channel < columns; channel += kLanes) {
      const float* from = points.data + (tile - tiles.begin) * points.tile_stride + channel;
      const auto address = [&](int x, int y) {
        return from + (x * Tile::kPoints + y) * points.point_stride;
      };
      Vector rows[kSize][Tile::kPoints];
      transform_rows<Tile::kPoints, kSize, Tile::output>(address, rows);
      const Vector shift = hn::Load(d, bias + channel);
      for (int y = 0; y < kSize && y < height; ++y) {
        Vector sums[kSize];
        Tile::output(rows[y], sums);
        // Between them, the two ends of a row depend on all of its points.
        total = hn::Add(total, hn::Add(sums[0], sums[kSize - 1]));
        LITEVM_UNROLLED for (int x = 0; x < kSize; ++x) {
          if (x >= width) break;
          const int64_t offset = y * line + x * channels + channel;
          if (HWY_LIKELY(channel + kLanes <= columns)) {
            store_result(d, hn::Add(sums[x], shift), first, offset);
          } else {
            store_ragged(hn::Add(sums[x], shift), columns - channel, first + offset);
          }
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
