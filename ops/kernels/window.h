// Where the windows of a convolution or a pooling lie on a batch of images.
#pragma once

#include <algorithm>
#include <cstdint>

namespace litevm::kernels {

// count / unit. Many CPUs divide 32 bits several times as fast as 64.
constexpr int64_t quotient(int64_t count, int64_t unit) {
  if (((count | unit) >> 32) != 0) return count / unit;
  return static_cast<uint32_t>(count) / static_cast<uint32_t>(unit);
}

constexpr int64_t divide_up(int64_t count, int64_t unit) {
  const int64_t whole = quotient(count, unit);
  return whole + (count - whole * unit > 0 ? 1 : 0);
}

constexpr int64_t round_up(int64_t count, int64_t unit) {
  return divide_up(count, unit) * unit;
}

struct Range {
  int64_t begin = 0;
  int64_t end = 0;

  int64_t size() const { return end - begin; }
};

// Part `index` of [0, count) cut into `parts` whose sizes differ by at most one.
constexpr Range even_part(int64_t count, int64_t parts, int64_t index) {
  const int64_t size = quotient(count, parts);
  const int64_t longer = count - size * parts;
  const int64_t begin = index * size + std::min(index, longer);
  return {begin, begin + size + (index < longer ? 1 : 0)};
}

struct Axis {
  int64_t input = 1;
  int64_t output = 1;
  int64_t kernel = 1;
  int64_t stride = 1;
  int64_t padding = 0;
  int64_t dilation = 1;

  // The input position that `tap` reads for output position `at`. It may lie in the padding.
  int64_t source(int64_t at, int64_t tap = 0) const {
    return at * stride - padding + tap * dilation;
  }
  bool contains(int64_t position) const {
    return static_cast<uint64_t>(position) < static_cast<uint64_t>(input);
  }
  // The taps that miss the padding.
  Range taps(int64_t at) const {
    const int64_t first = source(at);
    if (first >= 0 && source(at, kernel - 1) < input) return {0, kernel};
    return {std::max<int64_t>(divide_up(-first, dilation), 0),
            std::min(divide_up(input - first, dilation), kernel)};
  }
  // The input positions that adaptive pooling gives to output position `at`.
  Range share(int64_t at) const {
    return {at * input / output, divide_up((at + 1) * input, output)};
  }
};

struct Windows {
  int64_t batch = 1;
  Axis y;
  Axis x;

  int64_t input_pixels() const { return batch * y.input * x.input; }
  int64_t output_pixels() const { return batch * y.output * x.output; }
};

}  // namespace litevm::kernels
