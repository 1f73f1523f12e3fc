#include "ops/kernels/gemm.h"

#include "ops/kernels/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/kernels/gemm.cpp"
#include <hwy/foreach_target.h>

#include "ops/kernels/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace litevm::kernels::HWY_NAMESPACE {
namespace {

// A tile's sums, one row of weights and one input must fit in the 32 or 16 vector registers.
constexpr int kPanelVectors = HWY_TARGET == HWY_AVX3 || HWY_ARCH_ARM_A64 ? 4 : 2;

// The rows of a panel that stay in the first-level cache while every tile passes over them.
constexpr int64_t kSliceDepth = kLanes > 8 ? 128 : 320;

PanelShape shape_of_panels() {
  return {kLanes, kPanelVectors * kLanes};
}

// A product over some of a panel's rows. If its bias is null, it resumes from the output.
struct Slice : PanelProduct {
  bool is_last = true;
  uintptr_t prefetch = 0;
  uintptr_t prefetch_step = 0;
};

// The slow way in and out of a tile, for a panel that ends inside a vector.
HWY_NOINLINE void load_ragged(const Slice& slice, Range rows, float* tile, int64_t width) {
  std::fill_n(tile, rows.size() * width, 0.0F);
  for (int64_t row = rows.begin; row < rows.end; ++row, tile += width)
    std::copy_n(slice.output.data + row * slice.output_stride, slice.columns, tile);
}

HWY_NOINLINE void store_ragged(const Slice& slice, Range rows, const float* tile, int64_t width) {
  for (int64_t row = rows.begin; row < rows.end; ++row, tile += width)
    store_results(tile, slice.columns, slice.output + row * slice.output_stride);
}

template <int Rows, int Vectors>
HWY_INLINE void load_tile(Vector (&sums)[Rows][Vectors], const float* from, int64_t stride) {
  LITEVM_UNROLLED for (int r = 0; r < Rows; ++r) {
    LITEVM_UNROLLED for (int v = 0; v < Vectors; ++v) {
      sums[r][v] = hn::LoadU(Floats(), from + r * stride + v * kLanes);
    }
  }
}

template <int Rows, int Vectors>
HWY_INLINE void store_tile(const Vector (&sums)[Rows][Vectors], float* to, int64_t stride) {
  LITEVM_UNROLLED for (int r = 0; r < Rows; ++r) {
    LITEVM_UNROLLED for (int v = 0; v < Vectors; ++v) {
      hn::StoreU(sums[r][v], Floats(), to + r * stride + v * kLanes);
    }
  }
}

template <int Rows, int Vectors>
HWY_INLINE void finish_tile(Vector (&sums)[Rows][Vectors], const Output& output, int64_t stride) {
  const Floats d;
  if (output.residual != nullptr) {
    LITEVM_UNROLLED for (int r = 0; r < Rows; ++r) {
      LITEVM_UNROLLED for (int v = 0; v < Vectors; ++v) {
        sums[r][v] = hn::Add(sums[r][v], hn::LoadU(d, output.residual + r * stride + v * kLanes));
      }
    }
  }
  const Vector low = hn::Set(d, output.clamp.low);
  const Vector high = hn::Set(d, output.clamp.high);
  LITEVM_UNROLLED for (int r = 0; r < Rows; ++r) {
    LITEVM_UNROLLED for (int v = 0; v < Vectors; ++v) {
      sums[r][v] = clamp_lanes(sums[r][v], low, high);
    }
  }
}

template <int Rows, int Vectors>
HWY_INLINE void accumulate(Vector (&sums)[Rows][Vectors], Slice& slice, int64_t row) {
  const Floats d;
  const float* weights = slice.weights;
  const float* const* runs = slice.runs + row;
  uintptr_t prefetch = slice.prefetch;
  const uintptr_t prefetch_step = slice.prefetch_step;
  const int64_t end = slice.offset + slice.run_length;
  int64_t runs_left = slice.run_count;
  do {
    const float* inputs[Rows];
    LITEVM_UNROLLED for (int r = 0; r < Rows; ++r) inputs[r] = runs[r];
    int64_t i = slice.offset;
    do {
      __builtin_prefetch(reinterpret_cast<const void*>(prefetch), 0, 2);
      prefetch += prefetch_step;
      Vector weight[Vectors];
      LITEVM_UNROLLED for (int v = 0; v < Vectors; ++v) weight[v] =
          hn::Load(d, weights + v * kLanes);
      weights += Vectors * kLanes;
      LITEVM_UNROLLED for (int r = 0; r < Rows; ++r) {
        const Vector input = hn::Set(d, inputs[r][i]);
        LITEVM_UNROLLED for (int v = 0; v < Vectors; ++v) {
          sums[r][v] = hn::MulAdd(input, weight[v], sums[r][v]);
        }
      }
    } while (++i != end);
    runs += slice.rows;
  } while (--runs_left != 0);
  slice.prefetch = prefetch;
}

// Computes `rows`, whose number is a multiple of Rows.
template <int Rows, int Vectors>
void multiply_tiles(Slice& slice, Range rows) {
  constexpr int64_t kWidth = Vectors * kLanes;
  const bool is_ragged = slice.columns != kWidth;
  float staged[Rows * kWidth];
  for (int64_t row = rows.begin; row < rows.end; row += Rows) {
    const int64_t stride = slice.output_stride;
    Vector sums[Rows][Vectors];
    if (slice.bias != nullptr) {
      load_tile(sums, slice.bias, 0);
    } else if (is_ragged) {
      load_ragged(slice, {row, row + Rows}, staged, kWidth);
      load_tile(sums, staged, kWidth);
    } else {
      load_tile(sums, slice.output.data + row * stride, stride);
    }
    accumulate(sums, slice, row);
    if (is_ragged) {
      store_tile(sums, staged, kWidth);
      store_ragged(slice, {row, row + Rows}, staged, kWidth);
    } else {
      const Output output = slice.output + row * stride;
      if (slice.is_last) finish_tile(sums, output, stride);
      store_tile(sums, output.data, stride);
    }
  }
}

using TileKernel = void (*)(Slice&, Range);

template <int... I>
TileKernel tile_kernel(int64_t rows, int64_t vectors, std::integer_sequence<int, I...>) {
  static constexpr TileKernel kKernels[] = {
      multiply_tiles<I % kTileRows + 1, I / kTileRows + 1>...};
  return kKernels[(vectors - 1) * kTileRows + rows - 1];
}

void multiply_by_panel(const PanelProduct& product) {
  constexpr auto kShapes = std::make_integer_sequence<int, kTileRows * kPanelVectors>();
  const int64_t vectors = divide_up(product.columns, kLanes);
  const int64_t width = vectors * kLanes;
  // Tiles of nearly equal height: a very low one could not hide the latency of its additions.
  const int64_t tiles = divide_up(product.rows, kTileRows);
  const int64_t height = product.rows / tiles;
  const int64_t taller_rows = product.rows % tiles * (height + 1);

  Slice slice{product};
  slice.prefetch_step = std::min<int64_t>(divide_up(width * int64_t{sizeof(float)}, tiles), 64);
  const auto multiply_slice = [&](bool is_last) {
    const float* next = slice.weights + slice.run_count * slice.run_length * width;
    slice.prefetch = reinterpret_cast<uintptr_t>(next);
    slice.is_last = is_last;
    slice.output = is_last ? product.output : Output{product.output.data};
    if (taller_rows > 0) tile_kernel(height + 1, vectors, kShapes)(slice, {0, taller_rows});
    tile_kernel(height, vectors, kShapes)(slice, {taller_rows, product.rows});
    slice.weights = next;
    slice.bias = nullptr;
  };
  if (product.run_count * product.run_length <= kSliceDepth) return multiply_slice(true);

  // A slice is several whole runs, or a part of one.
  const int64_t runs_at_once = std::max<int64_t>(kSliceDepth / product.run_length, 1);
  const int64_t parts = divide_up(product.run_length, kSliceDepth);
  for (int64_t run = 0; run < product.run_count; run += runs_at_once) {
    slice.runs = product.runs + run * product.rows;
    slice.run_count = std::min(runs_at_once, product.run_count - run);
    for (int64_t part = 0; part < parts; ++part) {
      const Range range = even_part(product.run_length, parts, part);
      slice.offset = product.offset + range.begin;
      slice.run_length = range.size();
      multiply_slice(run + slice.run_count == product.run_count && part + 1 == parts);
    }
  }
}

template <int Rows>
HWY_INLINE void dot_rows(const float* matrix, int64_t row_stride, const float* vector,
                         int64_t length, float* result) {
  const Floats d;
  Vector sums[Rows];
  LITEVM_UNROLLED for (int r = 0; r < Rows; ++r) sums[r] = hn::Zero(d);
  const int64_t whole = length - length % kLanes;
  for (int64_t i = 0; i < whole; i += kLanes) {
    const Vector input = hn::LoadU(d, vector + i);
    LITEVM_UNROLLED for (int r = 0; r < Rows; ++r) {
      sums[r] = hn::MulAdd(input, hn::LoadU(d, matrix + r * row_stride + i), sums[r]);
    }
  }
  LITEVM_UNROLLED for (int r = 0; r < Rows; ++r) result[r] =
      hn::GetLane(hn::SumOfLanes(d, sums[r]));
  for (int64_t i = whole; i < length; ++i) {
    for (int r = 0; r < Rows; ++r) result[r] += vector[i] * matrix[r * row_stride + i];
  }
}

void multiply_by_vector(const float* matrix, int64_t rows, int64_t row_stride, const float* vector,
                        int64_t length, float* result) {
  constexpr int kRows = 8;
  int64_t row = 0;
  for (; row + kRows <= rows; row += kRows)
    dot_rows<kRows>(matrix + row * row_stride, row_stride, vector, length, result + row);
  for (; row < rows; ++row) dot_rows<1>(matrix + row * row_stride, 0, vector, length, result + row);
}

}  // namespace
}  // namespace litevm::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace litevm::kernels {

PanelShape panel_shape(SimdTarget target) {
  return LITEVM_DISPATCH(target, shape_of_panels)();
}

void multiply_panel(SimdTarget target, const PanelProduct& product) {
  LITEVM_DISPATCH(target, multiply_by_panel)(product);
}

void multiply_vector(SimdTarget target, const float* matrix, int64_t rows, int64_t row_stride,
                     const float* vector, int64_t length, float* result) {
  LITEVM_DISPATCH(target, multiply_by_vector)(matrix, rows, row_stride, vector, length, result);
}

}  // namespace litevm::kernels
#endif
