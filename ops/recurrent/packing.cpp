#include "ops/recurrent/packing.h"

#include <algorithm>
#include <numeric>

#include "core/copy.h"
#include "core/op_table.h"
#include "ops/tensor/reorder.h"
#include "ops/tensor/views.h"

namespace litevm {
namespace recurrent {
namespace {

// Batch sizes and lengths have the same form, and each counts how many of the other exceed an
// index. The result is contiguous.
Tensor read_counts(const Context& context, const Tensor& tensor, int64_t most,
                   std::string_view name) {
  LITEVM_CHECK(tensor.rank() == 1 && tensor.dtype() == DType::Int64 && tensor.numel() > 0,
               "{} should be a 1-D int64 tensor that is not empty, got {}", name, Value(tensor));
  // A copy, so that the counts cannot change once they are checked.
  Tensor copy = clone(context, tensor, MemoryFormat::Contiguous);
  const IntSpan counts = counts_in(copy);
  LITEVM_CHECK(std::is_sorted(counts.rbegin(), counts.rend()),
               "{} must be sorted in decreasing order", name);
  LITEVM_CHECK(counts.back() > 0 && counts.front() <= most, "{} must be from 1 to {}, got {} to {}",
               name, most, counts.back(), counts.front());
  return copy;
}

Tensor conjugate_counts(const Context& context, IntSpan counts) {
  Tensor result = context.empty({counts.front()}, DType::Int64);
  int64_t exceeding = std::ssize(counts);
  for (int64_t i = 0; i < counts.front(); ++i) {
    while (counts[exceeding - 1] <= i) --exceeding;
    result.data<int64_t>()[i] = exceeding;
  }
  return result;
}

int64_t total(IntSpan counts) {
  return std::accumulate(counts.begin(), counts.end(), int64_t{0}, checked_add);
}

// Visits each step's rows in both forms, as views of shape [1, rows, ...].
void for_each_step(const Tensor& padded, const Tensor& packed, IntSpan batch_sizes,
                   FunctionRef<void(const Tensor& in_padded, const Tensor& in_packed)> visit) {
  int64_t first = 0;
  for (int64_t step = 0; step < std::ssize(batch_sizes); first += batch_sizes[step++]) {
    visit(narrow(narrow(padded, 0, step, 1), 1, 0, batch_sizes[step]),
          unsqueeze(narrow(packed, 0, first, batch_sizes[step]), 0));
  }
}

std::tuple<Tensor, Tensor> pack(Context& context, const Tensor& input, const Tensor& lengths,
                                bool batch_first) {
  LITEVM_CHECK(input.rank() >= 2 && input.numel() > 0, "cannot pack a tensor of shape {}",
               input.shape());
  const Tensor padded = batch_first ? transpose(input, 0, 1) : input;
  LITEVM_CHECK(lengths.numel() == padded.size(1), "expected {} lengths, got {}", padded.size(1),
               lengths.numel());
  const Tensor batch_sizes = conjugate_counts(
      context, counts_in(read_counts(context, lengths, padded.size(0), "lengths")));
  const IntSpan sizes = counts_in(batch_sizes);
  Dims shape = without(padded.shape(), 0);
  shape[0] = total(sizes);
  const Tensor packed = context.empty(shape, input.dtype());
  for_each_step(padded, packed, sizes,
                [&](const Tensor& from, const Tensor& to) { copy_into(context, to, from); });
  return {packed, batch_sizes};
}

std::tuple<Tensor, Tensor> pad(Context& context, const Tensor& data, const Tensor& batch_sizes,
                               bool batch_first, const Scalar& padding, int64_t total_length) {
  const Tensor checked = read_batch_sizes(context, batch_sizes, data);
  const IntSpan sizes = counts_in(checked);
  LITEVM_CHECK(total_length <= 0 || total_length >= std::ssize(sizes),
               "total_length {} is less than the longest sequence, {}", total_length, sizes.size());
  Dims shape(data.shape());
  shape[0] = sizes.front();
  shape.insert_at(0, std::max<int64_t>(total_length, std::ssize(sizes)));
  const Tensor padded = context.empty(shape, data.dtype());
  fill(context, padded, padding);
  for_each_step(padded, data, sizes,
                [&](const Tensor& to, const Tensor& from) { copy_into(context, to, from); });
  return {batch_first ? transpose(padded, 0, 1) : padded, conjugate_counts(context, sizes)};
}

constexpr std::array kRows{
    op<pack>("aten::_pack_padded_sequence(Tensor input, Tensor lengths, bool batch_first) -> "
             "(Tensor, Tensor)"),
    op<pad>("aten::_pad_packed_sequence(Tensor data, Tensor batch_sizes, bool batch_first, Scalar "
            "padding_value, int total_length) -> (Tensor, Tensor)"),
};

}  // namespace

Tensor read_batch_sizes(const Context& context, const Tensor& batch_sizes, const Tensor& data) {
  LITEVM_CHECK(data.rank() > 0, "packed data cannot be a 0-d tensor");
  Tensor sizes = read_counts(context, batch_sizes, data.size(0), "batch_sizes");
  const int64_t rows = total(counts_in(sizes));
  LITEVM_CHECK(rows == data.size(0), "batch_sizes add up to {}, but the data has {} rows", rows,
               data.size(0));
  return sizes;
}

}  // namespace recurrent

extern constinit const OpTable packing_operators = selected<recurrent::kRows>();

}  // namespace litevm
