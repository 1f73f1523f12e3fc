// Prints the float32 multiply-adds a second that one core reaches on its widest vectors.

#include <algorithm>
#include <chrono>
#include <cstdio>

#include "ops/kernels/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "benchmarks/fma_peak.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace litevm::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

// Returns the number of multiply-adds done. `sink` keeps the compiler from dropping or folding any.
double multiply_add(volatile float& sink) {
  // Enough independent chains to hide the latency on every unit, and few enough to fit in
  // registers.
  constexpr int kChains = HWY_TARGET == HWY_AVX2 ? 12 : 24;
  constexpr int kRounds = 1'000'000;
  const hn::ScalableTag<float> d;
  const auto factor = hn::Set(d, sink);
  hn::Vec<decltype(d)> sums[kChains];
  for (auto& sum : sums) sum = hn::Set(d, sink);
  for (int round = 0; round < kRounds; ++round) {
#pragma GCC unroll 24
    for (auto& sum : sums) sum = hn::MulAdd(factor, factor, sum);
  }
  for (const auto& sum : sums) sink = hn::GetLane(hn::SumOfLanes(d, sum));
  return static_cast<double>(hn::Lanes(d)) * kChains * kRounds;
}

}  // namespace litevm::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace litevm {

HWY_EXPORT(multiply_add);

double best_rate() {
  using Clock = std::chrono::steady_clock;
  double best = 0;
  for (int trial = 0; trial < 300; ++trial) {
    volatile float sink = 0.5F;
    const Clock::time_point start = Clock::now();
    const double done = HWY_DYNAMIC_DISPATCH(multiply_add)(sink);
    best = std::max(best, done / std::chrono::duration<double>(Clock::now() - start).count());
  }
  return best;
}

}  // namespace litevm

int main() {
  std::printf("%.0f\n", litevm::best_rate());
}
#endif
