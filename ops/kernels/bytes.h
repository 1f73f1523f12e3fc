// Arithmetic on runs of 8-bit quantized values, rounded at the same steps as in PyTorch.
//
// Every kernel takes unsigned bytes. A signed one is read as the unsigned byte that is 128 greater,
// so its zero point and bounds are given 128 greater too. An output may be one of the inputs.
#pragma once

#include <litevm/system.h>

#include <array>
#include <cstdint>

namespace litevm::kernels {

// How results are stored.
struct ByteOutput {
  int32_t flip = 0;  // 128 if inputs and results are signed.
  int32_t zero = 0;
  int32_t low = 0;
};

struct BytePair {
  enum class Kind : uint8_t {
    FixedSum,  // (a - zero) * multiplier + (b - zero) * multiplier, shifted right with rounding.
    RealSum,   // The sum of both dequantized values, times `factor`.
    Product,   // (a - zero) * (b - zero) * factor.
  };

  Kind kind;
  std::array<int32_t, 2> zeros;
  ByteOutput output;
  float factor = 1;
  std::array<float, 2> scales{};
  std::array<int32_t, 2> multipliers{};  // At most 2^22 in size. The first is positive.
  int shift = 1;
  bool rounds_halves_up = false;  // If not, a fixed sum rounds them away from zero.
};

void combine_bytes(SimdTarget target, const BytePair& pair, const uint8_t* a, const uint8_t* b,
                   int64_t count, uint8_t* to);

// ((byte - zero - mean) * factor * weight + bias) * inverse_scale
struct ByteAffine {
  int32_t zero;
  ByteOutput output;
  float inverse_scale = 1;
  float mean = 0;
  float factor = 1;
  const float* weights = nullptr;
  const float* biases = nullptr;
  bool is_uniform = false;  // One weight and one bias serve the whole run.
};

void affine_bytes(SimdTarget target, const ByteAffine& affine, const uint8_t* from, int64_t count,
                  uint8_t* to);

// The pixels of a channels-last volume that one result is pooled from. The next `repeats` - 1
// results have the same window, moved by `stride` bytes each time. The output may not be the input.
struct ByteWindow {
  const uint8_t* first;
  std::array<int64_t, 3> counts;
  std::array<int64_t, 3> steps;
  int64_t repeats = 1;
  int64_t stride = 0;
};

void max_of_bytes(SimdTarget target, const ByteWindow& window, int64_t channels, int32_t flip,
                  uint8_t* to);

// (sum + bias) * factor + addend
struct ByteAverage {
  int32_t bias;
  float factor;
  float addend;
  ByteOutput output;
};

void average_of_bytes(SimdTarget target, const ByteWindow& window, int64_t channels,
                      const ByteAverage& average, uint8_t* to);

// The four pixels around a point, row by row, and how far the point is towards the later ones.
struct ByteCorners {
  std::array<const uint8_t*, 4> pixels;
  float down;
  float right;
  bool is_fused;  // Whether products are added without being rounded first.
};

void blend_bytes(SimdTarget target, const ByteCorners& corners, int64_t channels,
                 const ByteOutput& output, uint8_t* to);

void clamp_bytes(SimdTarget target, const uint8_t* from, int64_t count, int32_t flip, int32_t low,
                 int32_t high, uint8_t* to);

// Each of `rows` holds `groups` runs of `size` bytes, and becomes their first bytes, then their
// second bytes, and so on. The output may not be the input.
void interleave_bytes(SimdTarget target, const uint8_t* from, int64_t rows, int64_t groups,
                      int64_t size, uint8_t* to);

// The table is indexed by the byte as it is stored.
void look_up_bytes(const std::array<uint8_t, 256>& table, const uint8_t* from, int64_t count,
                   uint8_t* to);

}  // namespace litevm::kernels
