// Which dimensions a reduction removes.
#pragma once

#include <optional>

#include "core/shape.h"

namespace litevm::reduction {

class Axes {
 public:
  static Axes all(bool keepdim = false) { return {~uint64_t{0}, keepdim}; }
  static Axes none() { return {0, false}; }
  // As in PyTorch, both None and an empty list mean all of them.
  static Axes of(const Tensor& tensor, const std::optional<Dims>& dims, bool keepdim);
  static Axes of(const Tensor& tensor, int64_t dim, bool keepdim);

  bool has(size_t axis) const { return (mask_ >> axis & 1U) != 0; }
  Dims result_shape(IntSpan shape) const;

 private:
  static_assert(kMaxRank <= 64);
  Axes(uint64_t mask, bool keepdim) : mask_(mask), keepdim_(keepdim) {}

  uint64_t mask_;
  bool keepdim_;
};

}  // namespace litevm::reduction
