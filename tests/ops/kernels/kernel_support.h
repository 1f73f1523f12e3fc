// What the tests of the neural-network kernels share.
#pragma once

#include <cmath>
#include <random>

#include "core/thread_pool.h"
#include "ops/kernels/window.h"
#include "tests/support/helpers.h"

namespace litevm::testing {

constexpr float kNaN = std::numeric_limits<float>::quiet_NaN();
constexpr float kInfinity = std::numeric_limits<float>::infinity();

// Runs `body` on every SIMD target that this machine has, with one thread and with two.
inline void on_every_target(FunctionRef<void(Context&)> body) {
  static ThreadPool pair(2);
  for (const SimdTarget target : supported_simd_targets()) {
    for (ThreadPool* threads : {static_cast<ThreadPool*>(nullptr), &pair}) {
      Context context({.threads = threads, .simd = target});
      INFO(std::string(simd_target_name(target)), " on ", context.thread_count(), " threads");
      body(context);
    }
  }
}

class Draw {
 public:
  explicit Draw(uint32_t seed) : engine_(seed) {}

  int64_t between(int64_t low, int64_t high) {
    return low + static_cast<int64_t>(engine_() % static_cast<uint64_t>(high - low + 1));
  }
  // With no room to spare, so that the address sanitizer sees a kernel stray.
  std::vector<float> floats(int64_t count) {
    return random_floats({count}, engine_()).to_vector<float>();
  }

 private:
  std::mt19937 engine_;
};

inline void for_seeds(uint32_t count, FunctionRef<void(Draw&)> body) {
  for (uint32_t seed = 0; seed < count; ++seed) {
    CAPTURE(seed);
    Draw draw(seed);
    body(draw);
  }
}

// `axis`, with its input widened to hold a window if need be, and its output size filled in.
inline kernels::Axis completed(kernels::Axis axis) {
  const int64_t extent = (axis.kernel - 1) * axis.dilation + 1;
  axis.input = std::max(axis.input, extent - 2 * axis.padding);
  axis.output = (axis.input + 2 * axis.padding - extent) / axis.stride + 1;
  return axis;
}

// The largest difference as a share of the largest expected magnitude, or of 1 if that is more.
// Values that are not finite must match exactly.
template <class T>
double relative_error(const std::vector<float>& actual, const std::vector<T>& expected) {
  if (actual.size() != expected.size()) return kInfinity;
  double worst = 0;
  double scale = 1;
  for (size_t i = 0; i < actual.size(); ++i) {
    const double wanted = expected[i];
    if (std::isfinite(wanted) && std::isfinite(actual[i])) {
      worst = std::max(worst, std::fabs(actual[i] - wanted));
      scale = std::max(scale, std::fabs(wanted));
    } else if (actual[i] != wanted && !(std::isnan(actual[i]) && std::isnan(wanted))) {
      return kInfinity;
    }
  }
  return worst / scale;
}

}  // namespace litevm::testing
