#include "ops/kernels/reduction.h"

#include "ops/kernels/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/kernels/reduction.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "ops/kernels/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace litevm::kernels::HWY_NAMESPACE {
namespace {

// How many floats a lane adds up before its sum moves to a double.
constexpr int64_t kRun = 8;

// Adds as a tree, which is both more accurate and shorter in latency than a chain.
template <int64_t Count>
HWY_INLINE Vector sum_vectors(const float* from, int64_t step) {
  if constexpr (Count == 1) {
    return hn::LoadU(Floats(), from);
  } else {
    return hn::Add(sum_vectors<Count / 2>(from, step),
                   sum_vectors<Count / 2>(from + Count / 2 * step, step));
  }
}

HWY_INLINE double sum_lanes(Vector sums) {
  return hn::GetLane(hn::SumOfLanes(Floats(), sums));
}

double sum_adjacent(const float* from, int64_t count) {
  constexpr int64_t kVectors = 2 * kRun;
  double total = 0;
  int64_t at = 0;
  for (; at + kVectors * kLanes <= count; at += kVectors * kLanes) {
    total += sum_lanes(sum_vectors<kVectors>(from + at, kLanes));
  }
  Vector rest = hn::Zero(Floats());
  for (; at + kLanes <= count; at += kLanes) rest = hn::Add(rest, hn::LoadU(Floats(), from + at));
  for (; at < count; ++at) total += from[at];
  return total + sum_lanes(rest);
}

template <int64_t Rows>
HWY_INLINE void add_rows(const float* from, int64_t step, int64_t width, double* totals) {
  int64_t at = 0;
  for (; at + kLanes <= width; at += kLanes) {
    float sums[kLanes];
    hn::StoreU(sum_vectors<Rows>(from + at, step), Floats(), sums);
    for (int64_t lane = 0; lane < kLanes; ++lane) totals[at + lane] += sums[lane];
  }
  for (; at < width; ++at) {
    double sum = 0;
    for (int64_t row = 0; row < Rows; ++row) sum += from[row * step + at];
    totals[at] += sum;
  }
}

}  // namespace

void add_block(const SumBlock& block, double* totals) {
  const auto [data, width, spacing, count, step] = block;
  if (step == 1) {
    for (int64_t i = 0; i < width; ++i) totals[i] += sum_adjacent(data + i * spacing, count);
    return;
  }
  int64_t row = 0;
  for (; row + kRun <= count; row += kRun) add_rows<kRun>(data + row * step, step, width, totals);
  for (; row < count; ++row) add_rows<1>(data + row * step, step, width, totals);
}

}  // namespace litevm::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace litevm::kernels {

void add_sums(SimdTarget target, const SumBlock& block, double* totals) {
  LITEVM_DISPATCH(target, add_block)(block, totals);
}

}  // namespace litevm::kernels
#endif
