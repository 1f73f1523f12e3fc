// The distinct elements or slices of a tensor, in all or among neighbours. No NaN equals another.

#include <algorithm>

#include "core/copy.h"
#include "core/op_table.h"
#include "ops/indexing/gather.h"
#include "ops/sorting/ranked.h"
#include "ops/tensor/reorder.h"
#include "ops/tensor/reshape.h"
#include "ops/tensor/views.h"

namespace litevm {
namespace {

using namespace sorting;
using Results = std::tuple<Tensor, Tensor, Tensor>;

struct Groups {
  Tensor values;
  Tensor inverse;  // For each item, its group.
  Tensor counts;
};

// Groups the equal slices along the first dimension.
Groups group_slices(Context& context, const Tensor& items, bool sorts) {
  const int64_t count = items.size(0);
  const Tensor key_tensor = keys_of(context, items);
  const int64_t* const keys = key_tensor.data<int64_t>();
  const int64_t width = count == 0 ? 0 : items.numel() / count;
  Ref<Storage> scratch;
  const std::span<Ranked> entries = make_entries(context, scratch, count);
  load_entries(entries, keys, width);
  const auto row = [&](const Ranked& entry) { return keys + entry.index * width; };
  if (sorts && width == 1) {
    sort_entries(entries, false);
  } else if (sorts) {
    std::sort(entries.begin(), entries.end(), [&](const Ranked& a, const Ranked& b) {
      return std::lexicographical_compare(row(a), row(a) + width, row(b), row(b) + width);
    });
  }

  const auto same = [has_nans = is_floating(items.dtype())](int64_t a, int64_t b) {
    return a == b && !(has_nans && a == kNanKey);
  };
  const Tensor first_tensor = context.empty({count}, DType::Int64);
  const Tensor inverse = context.empty({count}, DType::Int64);
  const Tensor counts = context.empty({count}, DType::Int64);
  auto* const firsts = first_tensor.data<int64_t>();
  auto* const group_of = inverse.data<int64_t>();
  auto* const sizes = counts.data<int64_t>();
  int64_t groups = 0;
  for (int64_t i = 0; i < count; ++i) {
    if (i == 0 ||
        !std::equal(row(entries[i]), row(entries[i]) + width, row(entries[i - 1]), same)) {
      firsts[groups] = entries[i].index;
      sizes[groups++] = 0;
    }
    ++sizes[groups - 1];
    group_of[entries[i].index] = groups - 1;
  }
  return {indexing::index_select(context, items, 0, narrow(first_tensor, 0, 0, groups)), inverse,
          clone(context, narrow(counts, 0, 0, groups))};
}

Results of_elements(Context& context, const Tensor& self, bool sorts, bool return_inverse,
                    bool return_counts) {
  const Groups groups = group_slices(context, reshape(context, self, {self.numel()}), sorts);
  return {groups.values,
          return_inverse ? reshape(context, groups.inverse, self.shape())
                         : context.empty({0}, DType::Int64),
          return_counts ? groups.counts : context.empty({0}, DType::Int64)};
}

// As in PyTorch, the inverse and the counts come whether or not they are asked for.
Results of_slices(Context& context, const Tensor& self, int64_t dim, bool sorts) {
  const Tensor items = move_dim(self, static_cast<int64_t>(existing_axis(self, dim)), 0);
  LITEVM_CHECK(count_elements(without(items.shape(), 0)) > 0,
               "unique cannot be applied along dimension {} of shape {}, as another is empty", dim,
               self.shape());
  const Groups groups = group_slices(context, items, sorts);
  return {move_dim(groups.values, 0, dim), groups.inverse, groups.counts};
}

// The result is sorted whether or not it is asked to be, as on PyTorch's CPU.
Results unique(Context& context, const Tensor& self, bool /*sorted*/, bool return_inverse,
               bool return_counts) {
  return of_elements(context, self, true, return_inverse, return_counts);
}

ValuesAndIndices unique_without_counts(Context& context, const Tensor& self, bool sorted,
                                       bool return_inverse) {
  const Results results = unique(context, self, sorted, return_inverse, false);
  return {std::get<0>(results), std::get<1>(results)};
}

Results unique_dim(Context& context, const Tensor& self, int64_t dim, bool, bool, bool) {
  return of_slices(context, self, dim, true);
}

Results consecutive_dim(Context& context, const Tensor& self, int64_t dim, bool, bool) {
  return of_slices(context, self, dim, false);
}

Results consecutive(Context& context, const Tensor& self, bool return_inverse, bool return_counts,
                    std::optional<int64_t> dim) {
  if (dim && (dim != 0 || self.rank() != 1)) return of_slices(context, self, *dim, false);
  return of_elements(context, self, false, return_inverse, return_counts);
}

constexpr std::array kRows{
    op<unique>("aten::_unique2(Tensor self, bool sorted=True, bool return_inverse=False, bool "
               "return_counts=False) -> (Tensor, Tensor, Tensor)"),
    op<unique_without_counts>("aten::_unique(Tensor self, bool sorted=True, bool "
                              "return_inverse=False) -> (Tensor, Tensor)"),
    op<unique_dim>("aten::unique_dim(Tensor self, int dim, bool sorted=True, bool "
                   "return_inverse=False, bool return_counts=False) -> (Tensor, Tensor, Tensor)"),
    op<consecutive>("aten::unique_consecutive(Tensor self, bool return_inverse=False, bool "
                    "return_counts=False, int? dim=None) -> (Tensor, Tensor, Tensor)"),
    op<consecutive_dim>(
        "aten::unique_dim_consecutive(Tensor self, int dim, bool return_inverse=False, bool "
        "return_counts=False) -> (Tensor, Tensor, Tensor)"),
};

}  // namespace

extern constinit const OpTable unique_operators = selected<kRows>();

}  // namespace litevm
