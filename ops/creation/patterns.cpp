// Tensors that enumerate something: classes, powers, combinations or the places of a triangle.

#include <numeric>

#include "core/copy.h"
#include "ops/creation/factory.h"
#include "ops/creation/zeros.h"
#include "ops/indexing/gather.h"
#include "ops/reduction/totals.h"
#include "ops/tensor/rearrange.h"
#include "ops/tensor/reorder.h"
#include "ops/tensor/slices.h"
#include "ops/tensor/views.h"

namespace litevm {
namespace {

using namespace creation;

Tensor one_hot(Context& context, const Tensor& self, int64_t classes) {
  LITEVM_CHECK(self.dtype() == DType::Int64,
               "one_hot is only applicable to index tensor of type LongTensor, got {}",
               self.dtype());
  LITEVM_CHECK(self.numel() > 0 || classes > 0,
               "Can not infer total number of classes from empty tensor.");
  if (classes == -1)
    classes = checked_add(
        item(reduction::largest(context, self, reduction::Axes::all())).to<int64_t>(), 1);
  Dims shape(self.shape());
  shape.push_back(classes);
  Tensor result = zeros(context, shape, DType::Int64);
  const Tensor labels = contiguous(context, self);
  auto* row = result.data<int64_t>();
  for (const int64_t label : std::span(labels.data<int64_t>(), labels.numel())) {
    LITEVM_CHECK(label >= 0 && label < classes,
                 "Class values must be non-negative and smaller than num_classes ({}), got {}",
                 classes, label);
    row[label] = 1;
    row += classes;
  }
  return result;
}

// Powers 0 to count - 1 of each element, along a new last dimension.
Tensor powers_of(Context& context, const Tensor& x, int64_t count) {
  Dims shape(x.shape());
  shape.push_back(count);
  const Tensor factors = clone(context, expand(unsqueeze(x, -1), shape), MemoryFormat::Contiguous);
  fill(context, slice(factors, -1, 0, 1, 1), 1);
  return reduction::cumulative_product(context, factors, -1);
}

Tensor vander(Context& context, const Tensor& x, std::optional<int64_t> count, bool increasing) {
  LITEVM_CHECK(x.rank() == 1, "x must be a one-dimensional tensor, got shape {}", x.shape());
  LITEVM_CHECK(count.value_or(0) >= 0, "N must be non-negative, got {}", *count);
  const Tensor powers = powers_of(context, x, count.value_or(x.size(0)));
  return increasing ? powers : flip(context, powers, {1});
}

Tensor linalg_vander(Context& context, const Tensor& x, std::optional<int64_t> columns) {
  LITEVM_CHECK(x.dtype() != DType::Bool && arithmetic_dtype(x.dtype()) == x.dtype(),
               "not implemented for {} tensors", x.dtype());
  const Tensor vectors = at_least_1d(x);
  const int64_t count = columns.value_or(vectors.shape().back());
  LITEVM_CHECK(count > 1, "N must be greater than 1, got {}", count);
  return powers_of(context, vectors, count);
}

// The ways to choose `chosen` of `chosen + others` things.
int64_t binomial(int64_t chosen, int64_t others) {
  int64_t ways = 1;
  for (int64_t i = 1; i <= std::min(chosen, others); ++i)
    ways = checked_mul(ways, checked_add(std::max(chosen, others), i)) / i;
  return ways;
}

Tensor combinations(Context& context, const Tensor& self, int64_t length, bool with_replacement) {
  LITEVM_CHECK(self.rank() == 1, "Expect a 1D vector, but got shape {}", self.shape());
  LITEVM_CHECK(length >= 0, "Expect a non-negative number, but got {}", length);
  if (length == 0) return allocate(context, {0}, self.dtype());
  // Each position is at least `gap` after the one before, which leaves the first `slack` to move.
  const int64_t gap = with_replacement ? 0 : 1;
  const int64_t slack = self.size(0) - 1 - (length - 1) * gap;
  const int64_t count = slack < 0 ? 0 : binomial(length, slack);
  const Tensor positions = allocate(context, {count, length}, DType::Int64);
  auto* row = positions.data<int64_t>();
  for (int64_t i = 0; i < count; ++i, row += length) {
    int64_t moved = 0;
    if (i == 0) {
      row[0] = 0;
    } else {
      std::copy_n(row - length, length, row);
      for (moved = length - 1; row[moved] == slack + moved * gap;) --moved;
      ++row[moved];
    }
    for (int64_t k = moved + 1; k < length; ++k) row[k] = row[k - 1] + gap;
  }
  return indexing::take(context, indexing::select_flat(context, self, positions),
                        positions.strides());
}

template <bool IsLower>
Tensor triangle_indices(Context& context, MaybeDType dtype, int64_t rows, int64_t columns,
                        int64_t offset) {
  LITEVM_CHECK(rows >= 0 && columns >= 0, "row and col must be non-negative, got {} and {}", rows,
               columns);
  LITEVM_CHECK(dtype != DType::Bool && !is_complex(dtype.value_or(DType::Int64)),
               "not implemented for {} tensors", *dtype);
  checked_add(checked_add(rows, columns), 1);
  const int64_t shift = std::clamp(offset, -rows, columns);
  // Only rows that have an element are visited, so the time goes with the size of the result.
  const int64_t first_row = IsLower ? std::max<int64_t>(-shift, 0) : 0;
  const int64_t end_row = columns == 0 ? 0 : IsLower ? rows : std::min(rows, columns - shift);
  const auto begin_of = [&](int64_t row) {
    return IsLower ? 0 : std::max<int64_t>(row + shift, 0);
  };
  const auto end_of = [&](int64_t row) {
    return IsLower ? std::min(row + shift + 1, columns) : columns;
  };
  // Each row is one longer than its neighbour, until they are full.
  const int64_t used = std::max<int64_t>(end_row - first_row, 0);
  const int64_t narrowest = IsLower ? first_row : end_row - 1;
  const int64_t least = used == 0 ? 0 : end_of(narrowest) - begin_of(narrowest);
  const int64_t growing = std::min(used, columns - least);
  const int64_t count =
      checked_add(checked_add(checked_mul(growing, least), checked_mul(growing, growing - 1) / 2),
                  checked_mul(used - growing, columns));

  const Tensor result = allocate(context, {2, count}, DType::Int64);
  auto* next = result.data<int64_t>();
  for (int64_t row = first_row; row < end_row; ++row) {
    const int64_t length = end_of(row) - begin_of(row);
    std::iota(next + count, next + count + length, begin_of(row));
    next = std::fill_n(next, length, row);
  }
  return cast(context, result, dtype.value_or(DType::Int64));
}

using LowerIndices = Forms<triangle_indices<true>>;
using UpperIndices = Forms<triangle_indices<false>>;

constexpr std::array kRows{
    op<one_hot>("aten::one_hot(Tensor self, int num_classes=-1) -> Tensor"),
    op<vander>("aten::vander(Tensor x, int? N=None, bool increasing=False) -> Tensor"),
    op<linalg_vander>("aten::linalg_vander(Tensor x, *, SymInt? N=None) -> Tensor"),
    op<combinations>(
        "aten::combinations(Tensor self, int r=2, bool with_replacement=False) -> Tensor"),
    op<LowerIndices::fresh>(
        "aten::tril_indices(int row, int col, int offset=0, *, ScalarType? dtype=4, Layout? "
        "layout=None, Device? device=None, bool? pin_memory=None) -> Tensor"),
    op<LowerIndices::into>(
        "aten::tril_indices.out(int row, int col, int offset=0, *, Tensor(a!) out) -> Tensor(a!)"),
    op<UpperIndices::fresh>(
        "aten::triu_indices(int row, int col, int offset=0, *, ScalarType? dtype=4, Layout? "
        "layout=None, Device? device=None, bool? pin_memory=None) -> Tensor"),
    op<UpperIndices::into>(
        "aten::triu_indices.out(int row, int col, int offset=0, *, Tensor(a!) out) -> Tensor(a!)"),
};

}  // namespace

extern constinit const OpTable pattern_operators = selected<kRows>();

}  // namespace litevm
