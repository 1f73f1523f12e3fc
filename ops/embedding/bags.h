// The bags of indices whose rows an embedding bag pools.
#pragma once

#include "core/context.h"
#include "ops/kernels/window.h"

namespace litevm::embedding {

// Int32 or int64 indices as contiguous int64. Throws for another dtype.
Tensor as_positions(const Context& context, std::string_view name, const Tensor& tensor);

// One bag may name a long row any number of times, and reading the clock costs more than a short
// row, so a loop over a bag's members looks at it now and then.
inline void check_deadline_at(const Context& context, int64_t position) {
  if (position % 16 == 15) context.check_deadline();
}

class Bags {
 public:
  // Throws unless the offsets rise and lie within the indices.
  Bags(const Context& context, const Tensor& indices, const Tensor& offsets, bool has_last_offset);
  // `count` bags of one size.
  Bags(const Context& context, const Tensor& indices, int64_t count);

  int64_t count() const { return count_; }
  // Not checked against any table.
  std::span<const int64_t> indices() const { return indices_; }
  // The bag's positions among the indices.
  kernels::Range operator[](int64_t bag) const;

  // Shares the bags between threads. Each of their rows has `columns` elements.
  void for_each(const Context& context, int64_t columns, FunctionRef<void(int64_t bag)> body) const;

 private:
  Tensor held_indices_;
  Tensor held_offsets_;
  std::span<const int64_t> indices_;
  std::span<const int64_t> offsets_;  // Empty if the bags have one size.
  int64_t count_ = 0;
};

}  // namespace litevm::embedding
