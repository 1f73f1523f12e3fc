// Sorting along a dimension, the top k, and the distinct elements.

#include <algorithm>
#include <cstring>

#include "core/copy.h"
#include "core/op_table.h"
#include "core/strided_loop.h"
#include "ops/sorting/ranked.h"

namespace litevm {
namespace {

using namespace sorting;
using ValuesAndIndices = std::tuple<Tensor, Tensor>;

// Has `arrange` reorder each line along `axis`, and stores the first elements of each in `values`.
ValuesAndIndices arrange_lines(Context& context, const Tensor& self, size_t axis,
                               const Tensor& values, FunctionRef<void(std::span<Ranked>)> arrange) {
  const Tensor keys = keys_of(context, self);
  const Tensor indices = empty_like(context, values, DType::Int64);
  if (values.numel() == 0) return {values, indices};
  if (self.rank() == 0) {
    copy_into(context, values, self);
    fill(context, indices, 0);
    return {values, indices};
  }

  Ref<Storage> scratch;
  const std::span<Ranked> entries = make_entries(context, scratch, self.size(axis));
  const size_t size = element_size(self.dtype());
  StridedLoop lines(without(self.shape(), axis));
  for (const Tensor* each : {&values, &indices, &self, &keys}) {
    lines.add(each->raw_data(), element_size(each->dtype()), without(each->strides(), axis));
  }
  lines.run([&](const StridedLoop::Run& run) {
    for (int64_t line = 0; line < run.count; ++line) {
      context.check_deadline();
      load_entries(entries, &run.at<int64_t>(3, line), keys.stride(axis));
      arrange(entries);
      for (int64_t i = 0; i < values.size(axis); ++i) {
        const int64_t index = entries[i].index;
        std::memcpy(&run.at<std::byte>(0, line) + i * values.stride(axis) * size,
                    &run.at<std::byte>(2, line) + index * self.stride(axis) * size, size);
        (&run.at<int64_t>(1, line))[i * indices.stride(axis)] = index;
      }
    }
  });
  return {values, indices};
}

auto by_key(bool descending) {
  return [descending](const Ranked& a, const Ranked& b) {
    return descending ? a.key > b.key : a.key < b.key;
  };
}

// Unless `stable`, the order of equal elements is not specified. As in select_top, we use the
// algorithm that PyTorch does.
ValuesAndIndices sort_stable(Context& context, const Tensor& self, std::optional<bool> stable,
                             int64_t dim, bool descending) {
  const size_t axis = wrap_dim(dim, self.rank());
  return arrange_lines(context, self, axis, empty_like(context, self, self.dtype()),
                       [&](std::span<Ranked> entries) {
                         if (stable.value_or(false)) return sort_entries(entries, descending);
                         std::sort(entries.begin(), entries.end(), by_key(descending));
                       });
}

ValuesAndIndices sort(Context& context, const Tensor& self, int64_t dim, bool descending) {
  return sort_stable(context, self, false, dim, descending);
}

Tensor argsort_stable(Context& context, const Tensor& self, bool stable, int64_t dim,
                      bool descending) {
  return std::get<1>(sort_stable(context, self, stable, dim, descending));
}

Tensor argsort(Context& context, const Tensor& self, int64_t dim, bool descending) {
  return argsort_stable(context, self, false, dim, descending);
}

// Which of several equal elements is chosen is not specified. Choosing between the standard
// algorithms as PyTorch does gives its choice too, wherever the standard library is the same.
void select_top(std::span<Ranked> entries, int64_t k, bool largest, bool sorted) {
  constexpr int64_t kFewForAHeap = 64;
  const auto before = by_key(largest);
  const auto first = entries.begin();
  if (k <= std::ssize(entries) / kFewForAHeap)
    return std::partial_sort(first, first + k, entries.end(), before);
  std::nth_element(first, first + k - 1, entries.end(), before);
  if (sorted) std::sort(first, first + k - 1, before);
}

ValuesAndIndices topk(Context& context, const Tensor& self, int64_t k, int64_t dim, bool largest,
                      bool sorted) {
  const size_t axis = wrap_dim(dim, self.rank());
  const int64_t length = self.rank() == 0 ? 1 : self.size(axis);
  LITEVM_CHECK(k >= 0 && k <= length, "selected index k out of range: {} of {} elements", k,
               length);
  LITEVM_CHECK(self.dtype() != DType::Bool, "not implemented for bool tensors");
  Dims shape(self.shape());
  if (!shape.empty()) shape[axis] = k;
  return arrange_lines(context, self, axis, context.empty(shape, self.dtype()),
                       [&](std::span<Ranked> entries) { select_top(entries, k, largest, sorted); });
}

// The result is sorted whether or not it is asked to be, as on PyTorch's CPU.
std::tuple<Tensor, Tensor, Tensor> unique(Context& context, const Tensor& self, bool,
                                          bool return_inverse, bool return_counts) {
  const Tensor source = contiguous(context, self);
  Ref<Storage> scratch;
  const std::span<Ranked> entries = make_entries(context, scratch, self.numel());
  load_entries(entries, keys_of(context, source).data<int64_t>());
  sort_entries(entries, false);
  const auto is_new = [&, has_nans = is_floating(self.dtype())](size_t i) {
    return i == 0 || entries[i].key != entries[i - 1].key ||
           (has_nans && entries[i].key == kNanKey);
  };
  int64_t distinct = 0;
  for (size_t i = 0; i < entries.size(); ++i) distinct += is_new(i) ? 1 : 0;

  const Tensor values = context.empty({distinct}, self.dtype());
  const Tensor inverse = context.empty(return_inverse ? Dims(self.shape()) : Dims{0}, DType::Int64);
  const Tensor counts = context.empty({return_counts ? distinct : 0}, DType::Int64);
  fill(context, counts, 0);
  const size_t size = element_size(self.dtype());
  int64_t place = -1;
  for (size_t i = 0; i < entries.size(); ++i) {
    if (is_new(i)) {
      std::memcpy(static_cast<std::byte*>(values.raw_data()) + ++place * size,
                  static_cast<std::byte*>(source.raw_data()) + entries[i].index * size, size);
    }
    if (return_inverse) inverse.data<int64_t>()[entries[i].index] = place;
    if (return_counts) ++counts.data<int64_t>()[place];
  }
  return {values, inverse, counts};
}

constexpr std::array kRows{
    op<sort>("aten::sort(Tensor self, int dim=-1, bool descending=False) -> (Tensor values, Tensor "
             "indices)")
        .out("values"),
    op<sort_stable>("aten::sort.stable(Tensor self, *, bool? stable, int dim=-1, bool "
                    "descending=False) -> (Tensor values, Tensor indices)")
        .out("values_stable"),
    op<argsort>("aten::argsort(Tensor self, int dim=-1, bool descending=False) -> Tensor"),
    op<argsort_stable>("aten::argsort.stable(Tensor self, *, bool stable, int dim=-1, bool "
                       "descending=False) -> Tensor"),
    op<topk>("aten::topk(Tensor self, SymInt k, int dim=-1, bool largest=True, bool sorted=True) "
             "-> (Tensor values, Tensor indices)")
        .out("values"),
    op<unique>("aten::_unique2(Tensor self, bool sorted=True, bool return_inverse=False, bool "
               "return_counts=False) -> (Tensor, Tensor, Tensor)"),
};

}  // namespace

extern constinit const OpTable sort_operators{kRows};

}  // namespace litevm
