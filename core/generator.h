// A Module's source of randomness: the Mersenne Twister, as in PyTorch's CPU generator.
#pragma once

#include <cmath>
#include <cstdint>
#include <numbers>
#include <optional>
#include <random>
#include <utility>

namespace litevm {

class Generator {
 public:
  explicit Generator(uint64_t seed) : engine_(static_cast<uint32_t>(seed)) {}

  uint32_t next32() { return static_cast<uint32_t>(engine_()); }
  uint64_t next64() {
    const uint64_t high = next32();
    return high << 32 | next32();
  }
  // Uniform in [0, 1), in steps of 2^-bits.
  float next_float(int bits = 24) {
    const uint32_t steps = 1U << bits;
    return static_cast<float>(next32() & (steps - 1)) / static_cast<float>(steps);
  }
  double next_double() { return static_cast<double>(next64() & ((1ULL << 53) - 1)) * 0x1p-53; }

  // Box and Muller's transform gives two normal numbers. The second waits for the next request,
  // even one from another operator.
  double next_normal() {
    if (spare_normal_) return *std::exchange(spare_normal_, std::nullopt);
    const double angle = 2 * std::numbers::pi * next_double();
    const double radius = std::sqrt(-2 * std::log1p(-next_double()));
    spare_normal_ = radius * std::sin(angle);
    return radius * std::cos(angle);
  }

 private:
  std::mt19937 engine_;
  std::optional<double> spare_normal_;
};

}  // namespace litevm
