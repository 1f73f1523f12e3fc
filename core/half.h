// The two 16-bit float formats. They are storage only: arithmetic on them is done in float32.
#pragma once

#include <litevm/dtype.h>

#include <bit>
#include <cmath>
#include <cstdint>

namespace litevm {

struct Float16 {
  static constexpr DType kDType = DType::Float16;
  uint16_t bits;

  Float16() = default;
  explicit Float16(float value) {
    const auto sign = static_cast<uint16_t>(std::bit_cast<uint32_t>(value) >> 16 & 0x8000U);
    const float magnitude = std::fabs(value);
    const auto wide = std::bit_cast<uint32_t>(magnitude);
    uint32_t narrow = 0;
    if (std::isnan(value)) {
      narrow = 0x7E00;
    } else if (magnitude >= 65520.0F) {
      narrow = 0x7C00;
    } else if (magnitude < 0x1p-14F) {
      // Adding 0.5 leaves a unit in the last place of 2^-24, so the FPU rounds the subnormal.
      narrow = std::bit_cast<uint32_t>(magnitude + 0.5F) - std::bit_cast<uint32_t>(0.5F);
    } else {
      narrow = (wide - (112U << 23) + 0xFFFU + (wide >> 13 & 1U)) >> 13;
    }
    bits = static_cast<uint16_t>(sign | narrow);
  }

  operator float() const {
    const uint32_t shifted = (bits & 0x7FFFU) << 13;
    const float magnitude = (bits & 0x7C00U) == 0x7C00U
                                ? std::bit_cast<float>(shifted | 0x7F800000U)
                                : std::bit_cast<float>(shifted) * 0x1p112F;
    return (bits & 0x8000U) != 0 ? -magnitude : magnitude;
  }
};

struct BFloat16 {
  static constexpr DType kDType = DType::BFloat16;
  uint16_t bits;

  BFloat16() = default;
  explicit BFloat16(float value) {
    const auto wide = std::bit_cast<uint32_t>(value);
    bits = std::isnan(value) ? uint16_t{0x7FC0}
                             : static_cast<uint16_t>((wide + 0x7FFFU + (wide >> 16 & 1U)) >> 16);
  }

  operator float() const { return std::bit_cast<float>(uint32_t{bits} << 16); }
};

}  // namespace litevm
