#include "ops/kernels/transpose.h"

#include "ops/kernels/parallel.h"

#include "ops/kernels/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/kernels/transpose.cpp"
#include <hwy/foreach_target.h>

#include "ops/kernels/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace litevm::kernels::HWY_NAMESPACE {
namespace {

// Four lanes are one shuffle block on every target, and memory is what limits a transposition.
using Quad = hn::CappedTag<float, 4>;
constexpr int64_t kSquare = kLanesOf<Quad>;

HWY_INLINE void transpose_square(const float* from, int64_t from_stride, float* to,
                                 int64_t to_stride) {
#if HWY_TARGET == HWY_SCALAR
  static_cast<void>(from_stride + to_stride);
  *to = *from;
#else
  const Quad d;
  hn::Vec<Quad> rows[4];
  LITEVM_UNROLLED for (int i = 0; i < 4; ++i) rows[i] = hn::LoadU(d, from + i * from_stride);
  const auto low_even = hn::InterleaveLower(d, rows[0], rows[2]);
  const auto low_odd = hn::InterleaveLower(d, rows[1], rows[3]);
  const auto high_even = hn::InterleaveUpper(d, rows[0], rows[2]);
  const auto high_odd = hn::InterleaveUpper(d, rows[1], rows[3]);
  hn::StoreU(hn::InterleaveLower(d, low_even, low_odd), d, to);
  hn::StoreU(hn::InterleaveUpper(d, low_even, low_odd), d, to + to_stride);
  hn::StoreU(hn::InterleaveLower(d, high_even, high_odd), d, to + 2 * to_stride);
  hn::StoreU(hn::InterleaveUpper(d, high_even, high_odd), d, to + 3 * to_stride);
#endif
}

// Transposes the columns in `strip` of one matrix.
void transpose_strip(const float* from, int64_t rows, int64_t columns, Range strip, float* to) {
  const int64_t whole_rows = rows - rows % kSquare;
  const int64_t whole_end = strip.end - strip.size() % kSquare;
  for (int64_t row = 0; row < whole_rows; row += kSquare) {
    for (int64_t column = strip.begin; column < whole_end; column += kSquare)
      transpose_square(from + row * columns + column, columns, to + column * rows + row, rows);
  }
  for (int64_t column = strip.begin; column < strip.end; ++column) {
    for (int64_t row = column < whole_end ? whole_rows : 0; row < rows; ++row)
      to[column * rows + row] = from[row * columns + column];
  }
}

}  // namespace
}  // namespace litevm::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace litevm::kernels {

void transpose(const Context& context, const float* from, int64_t batch, int64_t rows,
               int64_t columns, float* to) {
  constexpr int64_t kStrip = 16;  // A cache line.
  const auto kernel = LITEVM_DISPATCH(context.simd(), transpose_strip);
  const int64_t strips = divide_up(columns, kStrip);
  parallel_rows(context, batch * strips, rows * kStrip, [&](Range part) {
    for (int64_t index = part.begin; index < part.end; ++index) {
      const int64_t matrix = index / strips * rows * columns;
      const int64_t first = index % strips * kStrip;
      kernel(from + matrix, rows, columns, {first, std::min(first + kStrip, columns)}, to + matrix);
    }
  });
}

}  // namespace litevm::kernels
#endif
