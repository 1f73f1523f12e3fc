#include "ops/kernels/row_product.h"

#include "ops/kernels/window.h"

#include "ops/kernels/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/kernels/row_product.cpp"
#include <hwy/foreach_target.h>

#include "ops/kernels/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace litevm::kernels::HWY_NAMESPACE {
namespace {

// Adds row `i` of each matrix to `sums`.
template <int Count, int Vectors, class D>
HWY_INLINE void add_row(D d, const RowProduct& product, const float* matrix, int64_t i,
                        hn::Vec<D> (&sums)[Count][Vectors]) {
  const auto factor = hn::Set(d, product.row[i]);
  LITEVM_UNROLLED for (int m = 0; m < Count; ++m) {
    const float* from = matrix + m * product.matrix_step + i * product.stride;
    LITEVM_UNROLLED for (int v = 0; v < Vectors; ++v) {
      sums[m][v] = hn::MulAdd(factor, hn::LoadU(d, from + v * kLanesOf<D>), sums[m][v]);
    }
  }
}

// `Vectors` vectors of each result, from column `first`.
template <int Count, int Vectors, class D = Floats>
void multiply_strip(const RowProduct& product, int64_t first) {
  // Rows take turns among several sums, so that an addition need not wait for the one before.
  constexpr int kTurns = std::clamp(8 / (Count * Vectors), 1, 4);
  const D d;
  hn::Vec<D> sums[kTurns][Count][Vectors];
  LITEVM_UNROLLED for (int at = 0; at < kTurns * Count * Vectors; ++at) {
    sums[at / Vectors / Count][at / Vectors % Count][at % Vectors] = hn::Zero(d);
  }
  const float* matrix = product.matrix + first;
  int64_t i = 0;
  for (; i + kTurns <= product.depth; i += kTurns) {
    LITEVM_UNROLLED for (int t = 0; t < kTurns; ++t) add_row(d, product, matrix, i + t, sums[t]);
  }
  for (; kTurns > 1 && i < product.depth; ++i) add_row(d, product, matrix, i, sums[0]);
  LITEVM_UNROLLED for (int m = 0; m < Count; ++m) {
    LITEVM_UNROLLED for (int v = 0; v < Vectors; ++v) {
      const int64_t at = m * product.result_step + first + v * kLanesOf<D>;
      auto total = product.bias != nullptr ? hn::LoadU(d, product.bias + at) : hn::Zero(d);
      LITEVM_UNROLLED for (int t = 0; t < kTurns; ++t) total = hn::Add(total, sums[t][m][v]);
      hn::StoreU(total, d, product.result + at);
    }
  }
}

template <int Count>
void multiply_strips(const RowProduct& product) {
  // The sums must fit in the 32 or 16 vector registers.
  constexpr int kWidest = HWY_TARGET == HWY_AVX3 || HWY_ARCH_ARM_A64 || Count < 4 ? 4 : 3;
  static constexpr decltype(&multiply_strip<Count, 1>) kStrips[] = {
      multiply_strip<Count, 1>, multiply_strip<Count, 2>, multiply_strip<Count, 3>,
      multiply_strip<Count, kWidest>};
  const int64_t columns = product.columns;
  if (columns < kLanes) {
    for (int64_t at = 0; at < columns; ++at) multiply_strip<Count, 1, OneFloat>(product, at);
    return;
  }
  for (int64_t at = 0; at < columns;) {
    const int64_t vectors =
        std::min({divide_up(columns - at, kLanes), columns / kLanes, int64_t{kWidest}});
    kStrips[vectors - 1](product, std::min(at, columns - vectors * kLanes));
    at += vectors * kLanes;
  }
}

void multiply_by_row(const RowProduct& product) {
  if (product.count == 4) return multiply_strips<4>(product);
  product.count == 3 ? multiply_strips<3>(product) : multiply_strips<1>(product);
}

}  // namespace
}  // namespace litevm::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace litevm::kernels {

void multiply_row(SimdTarget target, const RowProduct& product) {
  LITEVM_DISPATCH(target, multiply_by_row)(product);
}

}  // namespace litevm::kernels
#endif
