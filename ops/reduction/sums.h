// Running sums and products, which reductions and scans share.
#pragma once

#include <optional>

#include "core/wrapping.h"
#include "ops/kernels/reduction.h"
#include "ops/reduction/reducer.h"

namespace litevm::reduction {

// Unless told otherwise, integers and bools add up to int64.
inline DType sum_dtype(const Tensor& input, std::optional<DType> dtype) {
  return dtype.value_or(can_cast(input.dtype(), DType::Int64) ? DType::Int64 : input.dtype());
}

template <class T>
struct Sum {
  Wide<T> total{};

  void add(T x, int64_t) { total = wrapping_add<Wide<T>>(total, x); }
  void merge(const Sum& later) { total = wrapping_add(total, later.total); }
  T result(const Totals&) const { return static_cast<T>(total); }

  template <class State>
  requires std::is_same_v<T, float>
  static bool add_slab(const Slab& slab, State* states) {
    static_assert(sizeof(State) == sizeof(double));
    const auto* data = static_cast<const float*>(slab.data);
    kernels::add_sums(slab.simd, {data, slab.width, slab.spacing, slab.count, slab.step},
                      &states->total);
    return true;
  }
};

template <class T>
struct Product {
  Wide<T> total{1};

  void add(T x, int64_t) { total = wrapping_mul<Wide<T>>(total, x); }
  void merge(const Product& later) { total = wrapping_mul(total, later.total); }
  T result(const Totals&) const { return static_cast<T>(total); }
};

}  // namespace litevm::reduction
