// A Module's source of randomness: the Mersenne Twister, as in PyTorch's CPU generator.
#pragma once

#include <cstdint>
#include <random>

namespace litevm {

class Generator {
 public:
  explicit Generator(uint64_t seed) : engine_(static_cast<uint32_t>(seed)) {}

  uint32_t next32() { return static_cast<uint32_t>(engine_()); }
  uint64_t next64() {
    const uint64_t high = next32();
    return high << 32 | next32();
  }
  // Uniform in [0, 1).
  float next_float() { return static_cast<float>(next32() & 0xFFFFFFU) * 0x1p-24F; }
  double next_double() { return static_cast<double>(next64() & ((1ULL << 53) - 1)) * 0x1p-53; }

 private:
  std::mt19937 engine_;
};

}  // namespace litevm
