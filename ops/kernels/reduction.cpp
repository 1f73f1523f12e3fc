#include "ops/kernels/reduction.h"

#include <cmath>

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

template <bool Squares>
HWY_INLINE double term(double x) {
  return Squares ? x * x : x;
}

// Adds as a tree, which is both more accurate and shorter in latency than a chain.
template <bool Squares, int64_t Count>
HWY_INLINE Vector sum_vectors(const float* from, int64_t step) {
  if constexpr (Count == 1) {
    const Vector x = hn::LoadU(Floats(), from);
    return Squares ? hn::Mul(x, x) : x;
  } else {
    return hn::Add(sum_vectors<Squares, Count / 2>(from, step),
                   sum_vectors<Squares, Count / 2>(from + Count / 2 * step, step));
  }
}

HWY_INLINE double sum_lanes(Vector sums) {
  return hn::GetLane(hn::SumOfLanes(Floats(), sums));
}

template <bool Squares>
double sum_adjacent(const float* from, int64_t count) {
  constexpr int64_t kVectors = 2 * kRun;
  double total = 0;
  int64_t at = 0;
  for (; at + kVectors * kLanes <= count; at += kVectors * kLanes) {
    total += sum_lanes(sum_vectors<Squares, kVectors>(from + at, kLanes));
  }
  Vector rest = hn::Zero(Floats());
  for (; at + kLanes <= count; at += kLanes)
    rest = hn::Add(rest, sum_vectors<Squares, 1>(from + at, 0));
  for (; at < count; ++at) total += term<Squares>(from[at]);
  return total + sum_lanes(rest);
}

template <bool Squares, int64_t Rows>
HWY_INLINE void add_rows(const float* from, int64_t step, int64_t width, double* totals) {
  int64_t at = 0;
  for (; at + kLanes <= width; at += kLanes) {
    float sums[kLanes];
    hn::StoreU(sum_vectors<Squares, Rows>(from + at, step), Floats(), sums);
    for (int64_t lane = 0; lane < kLanes; ++lane) totals[at + lane] += sums[lane];
  }
  for (; at < width; ++at) {
    double sum = 0;
    for (int64_t row = 0; row < Rows; ++row) sum += term<Squares>(from[row * step + at]);
    totals[at] += sum;
  }
}

template <bool Squares>
void add_terms(const SumBlock& block, double* totals) {
  const auto [data, width, spacing, count, step] = block;
  if (step == 1) {
    for (int64_t i = 0; i < width; ++i)
      totals[i] += sum_adjacent<Squares>(data + i * spacing, count);
    return;
  }
  int64_t row = 0;
  for (; row + kRun <= count; row += kRun)
    add_rows<Squares, kRun>(data + row * step, step, width, totals);
  for (; row < count; ++row) add_rows<Squares, 1>(data + row * step, step, width, totals);
}

// Visiting a column twice in a row changes nothing, so the last vector may step back.
template <class D>
HWY_INLINE void track_extremes(D d, const SumBlock& block, bool largest, float* best,
                               int32_t* rows) {
  const hn::RebindToSigned<D> integers;
  const auto sign = hn::Set(d, largest ? 0.0F : -0.0F);
  const int64_t width = block.width;
  for (int64_t row = 1; row < block.count; ++row) {
    const float* const from = block.data + row * block.step;
    const auto here = hn::Set(integers, static_cast<int32_t>(row));
    for (int64_t column = 0; column < width; column += kLanesOf<D>) {
      const int64_t at = vector_start<D>(column, width);
      const auto next = hn::LoadU(d, from + at);
      const auto held = hn::LoadU(d, best + at);
      const auto wins =
          hn::AndNot(hn::Le(hn::Xor(next, sign), hn::Xor(held, sign)), hn::Eq(held, held));
      hn::StoreU(hn::IfThenElse(wins, next, held), d, best + at);
      hn::StoreU(
          hn::IfThenElse(hn::RebindMask(integers, wins), here, hn::LoadU(integers, rows + at)),
          integers, rows + at);
    }
  }
}

}  // namespace

void add_block(const SumBlock& block, double* totals) {
  add_terms<false>(block, totals);
}

void add_squared_block(const SumBlock& block, double* totals) {
  add_terms<true>(block, totals);
}

void locate_column_extremes(const SumBlock& block, bool largest, float* best, int32_t* rows) {
  std::copy_n(block.data, block.width, best);
  std::fill_n(rows, block.width, 0);
  if (block.width >= kLanes) return track_extremes(Floats(), block, largest, best, rows);
  track_extremes(OneFloat(), block, largest, best, rows);
}

// Finds the value first, and then its place.
int64_t locate_extreme(const float* data, int64_t count, bool largest) {
  const auto load = [&](int64_t at) HWY_ATTR {
    return count >= kLanes ? hn::LoadU(Floats(), data + vector_start(at, count))
                           : load_first(data, count, data[0]);
  };
  const Vector sign = hn::Set(Floats(), largest ? 0.0F : -0.0F);
  Vector best = hn::Xor(load(0), sign);
  auto are_numbers = hn::Eq(best, best);
  for (int64_t at = kLanes; at < count; at += kLanes) {
    const Vector next = load(at);
    best = hn::Max(best, hn::Xor(next, sign));
    are_numbers = hn::And(are_numbers, hn::Eq(next, next));
  }
  if (!hn::AllTrue(Floats(), are_numbers)) {
    return std::find_if(data, data + count - 1, [](float x) { return std::isnan(x); }) - data;
  }
  const Vector sought = hn::Xor(hn::MaxOfLanes(Floats(), best), sign);
  for (int64_t at = 0; at < count; at += kLanes) {
    const intptr_t lane = hn::FindFirstTrue(Floats(), hn::Eq(load(at), sought));
    if (lane >= 0) return std::max<int64_t>(vector_start(at, count), 0) + lane;
  }
  return 0;  // Only if another thread is writing the elements.
}

}  // namespace litevm::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace litevm::kernels {

void add_sums(SimdTarget target, const SumBlock& block, double* totals) {
  LITEVM_DISPATCH(target, add_block)(block, totals);
}

void add_squares(SimdTarget target, const SumBlock& block, double* totals) {
  LITEVM_DISPATCH(target, add_squared_block)(block, totals);
}

void find_column_extremes(SimdTarget target, const SumBlock& block, bool largest, float* best,
                          int32_t* rows) {
  LITEVM_DISPATCH(target, locate_column_extremes)(block, largest, best, rows);
}

int64_t find_extreme(SimdTarget target, const float* data, int64_t count, bool largest) {
  return LITEVM_DISPATCH(target, locate_extreme)(data, count, largest);
}

}  // namespace litevm::kernels
#endif
