// Work that a convolution or a linear layer can do on its float32 results as it stores them.
#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <vector>

namespace litevm {

// x * scale[c] + shift[c], with c along dimension 1.
struct ChannelAffine {
  std::vector<double> scale;
  std::vector<double> shift;
};

// An activation function other than a clamp.
struct Curve {
  enum class Kind : uint8_t {
    None,
    Sigmoid,
    Silu,
    Hardsigmoid,
    Hardswish,
    Gelu,
    GeluTanh,
    Tanh,
    LeakyRelu,
  };

  Kind kind = Kind::None;
  float slope = 0;  // Of LeakyRelu.

  explicit operator bool() const { return kind != Kind::None; }
};

// min(max(x, low), high), which passes NaN through.
struct Clamp {
  float low = -std::numeric_limits<float>::infinity();
  float high = std::numeric_limits<float>::infinity();
};

// The parts that are present apply in this order.
struct Epilogue {
  std::optional<ChannelAffine> affine;
  Curve curve{};
  bool adds_residual = false;
  std::optional<Clamp> clamp;
};

}  // namespace litevm
