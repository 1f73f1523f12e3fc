// Reading channels-last images at points that lie between pixels.
#pragma once

#include <array>
#include <cmath>

#include "ops/kernels/accumulate.h"

namespace litevm::resampling {

// The pixels that a point is read from along one axis. What lies outside the image counts as zero.
template <class T>
class Neighbours {
 public:
  // The axis has `size` pixels, which lie `step` elements apart.
  Neighbours(int64_t size, int64_t step) : size_(size), step_(step) {}

  // `pixel` is a whole number, an infinity or NaN. There is room for four.
  Neighbours& add(T pixel, T weight) {
    if (pixel >= 0 && pixel < static_cast<T>(size_) && static_cast<int64_t>(pixel) < size_)
      taps_[count_++] = {static_cast<int64_t>(pixel) * step_, weight};
    return *this;
  }
  Neighbours& add_linear(T position) {
    const T before = std::floor(position);
    const T fraction = position - before;
    return add(before, 1 - fraction).add(before + 1, fraction);
  }

  struct Tap {
    int64_t offset;
    T weight;
  };
  const Tap* begin() const { return taps_.data(); }
  const Tap* end() const { return taps_.data() + count_; }

 private:
  int64_t size_;
  int64_t step_;
  std::array<Tap, 4> taps_;
  size_t count_ = 0;
};

// Adds `factor` times the point's value to each of `channels` sums.
template <class T>
void add_point(T* sums, int64_t channels, const T* image, const Neighbours<T>& rows,
               const Neighbours<T>& columns, T factor) {
  for (const auto& row : rows) {
    for (const auto& column : columns) {
      kernels::accumulate(sums, image + row.offset + column.offset,
                          factor * row.weight * column.weight, channels);
    }
  }
}

}  // namespace litevm::resampling
