// Embedding bags over floating-point tables, and the renormalising of a table's rows.

#include "ops/embedding/bags.h"

#include "core/copy.h"
#include "core/op_table.h"
#include "core/schema_text.h"
#include "ops/creation/zeros.h"
#include "ops/kernels/parallel.h"
#include "ops/tensor/destination.h"

namespace litevm::embedding {
namespace {

using MaybeTensor = std::optional<Tensor>;
// The pooled rows, each index's bag, each bag's size, and where each maximum came from.
using Pooled = std::tuple<Tensor, Tensor, Tensor, Tensor>;

enum class Mode : uint8_t { Sum, Mean, Max };

void check_table(const Tensor& weight) {
  LITEVM_CHECK(weight.rank() == 2, "weight has to be a 2D Tensor, but got shape {}",
               weight.shape());
  LITEVM_CHECK(is_floating(weight.dtype()), "not implemented for {} tensors", weight.dtype());
}

// Pools one bag at a time. Only the rows that it names are read, so a large table costs nothing.
template <class T>
struct Pooler {
  const Context& context;
  const Tensor& table;
  const Bags& bags;
  Mode mode;
  int64_t padding;
  const T* factors;  // One for each index, or null.
  T* pooled;         // Starts as zeros.
  int64_t* sizes;
  int64_t* winners;

  void pool(int64_t bag) const {
    constexpr int64_t kBlock = 256;
    std::array<T, kBlock> staged;  // NOLINT(*-member-init)
    const ConvertRun convert_run = converter(dtype_of<T>(), table.dtype());
    const auto item_size = static_cast<int64_t>(element_size(table.dtype()));
    const bool is_readable = table.dtype() == dtype_of<T>() && table.stride(1) == 1;
    const int64_t columns = table.size(1);
    const kernels::Range members = bags[bag];
    for (int64_t position = members.begin; position < members.end; ++position) {
      check_deadline_at(context, position);
      const int64_t row = bags.indices()[position];
      if (row == padding) continue;
      for (int64_t at = 0; at < columns; at += kBlock) {
        const int64_t count = std::min(kBlock, columns - at);
        const std::byte* first = static_cast<const std::byte*>(table.raw_data()) +
                                 (row * table.stride(0) + at * table.stride(1)) * item_size;
        if (!is_readable) {
          convert_run(reinterpret_cast<std::byte*>(staged.data()), sizeof(T), first,
                      count > 1 ? table.stride(1) * item_size : 0, count);
        }
        const T* values = is_readable ? reinterpret_cast<const T*>(first) : staged.data();
        merge(values, count, bag * columns + at, position, sizes[bag] == 0);
      }
      ++sizes[bag];
    }
    if (mode != Mode::Mean || sizes[bag] == 0) return;
    for (T& sum : std::span(pooled + bag * columns, columns)) sum /= static_cast<T>(sizes[bag]);
  }

  void merge(const T* values, int64_t count, int64_t at, int64_t position, bool is_first) const {
    T* to = pooled + at;
    if (mode != Mode::Max) {
      const T factor = factors != nullptr ? factors[position] : 1;
      for (int64_t i = 0; i < count; ++i) to[i] += values[i] * factor;
      return;
    }
    for (int64_t i = 0; i < count; ++i) {
      if (!is_first && !(values[i] > to[i])) continue;
      to[i] = values[i];
      winners[at + i] = bags.indices()[position];
    }
  }
};

Tensor bag_of_each_index(const Context& context, const Bags& bags) {
  Tensor owners = context.empty({std::ssize(bags.indices())}, DType::Int64);
  fill(context, owners, std::max<int64_t>(bags.count() - 1, 0));
  for (int64_t bag = 0; bag < bags.count(); ++bag)
    std::fill_n(owners.data<int64_t>() + bags[bag].begin, bags[bag].size(), bag);
  return owners;
}

// Only gradients need the last three results, so PyTorch leaves them out or zero where it can.
Pooled pool_bags(Context& context, const Tensor& weight, const Tensor& indices,
                 const Tensor& offsets, int64_t mode_code, const MaybeTensor& factors,
                 bool has_last_offset, int64_t padding, bool is_forward_only) {
  check_table(weight);
  LITEVM_CHECK(mode_code >= 0 && mode_code <= 2, "{} is not a mode of embedding_bag", mode_code);
  const auto mode = static_cast<Mode>(mode_code);
  LITEVM_CHECK(indices.rank() == 1 || indices.rank() == 2,
               "input has to be a 1D or 2D Tensor, but got shape {}", indices.shape());
  const Bags bags(context, indices, offsets, has_last_offset);
  LITEVM_CHECK(offsets.numel() == 0 || bags[0].begin == 0, "offsets[0] has to be 0, but got {}",
               bags[0].begin);
  for (const int64_t row : bags.indices()) {
    LITEVM_CHECK(row >= 0 && row < weight.size(0),
                 "embedding_bag: index {} is out of range for {} embeddings", row, weight.size(0));
  }
  LITEVM_CHECK(!factors || mode == Mode::Sum, "per_sample_weights only supported with mode='sum'");
  LITEVM_CHECK(!factors || (factors->dtype() == weight.dtype() &&
                            factors->shape() == IntSpan({indices.numel()})),
               "expected {} {} per_sample_weights, got {}", indices.numel(), weight.dtype(),
               Value(*factors));

  const DType dtype = arithmetic_dtype(weight.dtype());
  const Tensor pooled = zeros(context, {bags.count(), weight.size(1)}, dtype);
  Tensor sizes = zeros(context, {bags.count()}, DType::Int64);
  Tensor winners = zeros(context, mode == Mode::Max ? pooled.shape() : IntSpan(), DType::Int64);
  dispatch(FloatElements(), dtype, [&]<class T>() {
    const Tensor dense = factors ? contiguous(context, *factors, dtype) : Tensor();
    const Pooler<T> pooler{context,
                           weight,
                           bags,
                           mode,
                           padding,
                           factors ? dense.data<T>() : nullptr,
                           pooled.data<T>(),
                           sizes.data<int64_t>(),
                           winners.data<int64_t>()};
    bags.for_each(context, weight.size(1), [&](int64_t bag) { pooler.pool(bag); });
  });

  const DType index_dtype = promote_types(indices.dtype(), offsets.dtype());
  if (mode == Mode::Sum)
    sizes = zeros(context, {is_forward_only ? offsets.numel() : bags.count()}, index_dtype);
  if (mode != Mode::Max) winners = clone(context, sizes);
  const bool skips_owners = mode == Mode::Sum && dtype == DType::Float32 && padding < 0 &&
                            weight.stride(1) == 1 && (!factors || factors->stride(0) == 1);
  const Tensor owners =
      skips_owners ? context.empty({0}, index_dtype) : bag_of_each_index(context, bags);
  return {cast(context, pooled, weight.dtype()), cast(context, owners, index_dtype),
          cast(context, sizes, index_dtype), cast(context, winners, index_dtype)};
}

template <bool ForwardOnly>
Pooled pool_bags_operator(Context& context, const Tensor& weight, const Tensor& indices,
                          const Tensor& offsets, bool /*scale_grad_by_freq*/, int64_t mode,
                          bool /*sparse*/, const MaybeTensor& factors, bool has_last_offset,
                          int64_t padding) {
  return pool_bags(context, weight, indices, offsets, mode, factors, has_last_offset, padding,
                   ForwardOnly);
}

Pooled pool_padded_bags(Context& context, const Tensor& weight, const Tensor& indices,
                        const Tensor& offsets, bool scale_grad_by_freq, int64_t mode, bool sparse,
                        const MaybeTensor& factors, bool has_last_offset,
                        std::optional<int64_t> padding) {
  check_table(weight);
  const int64_t rows = weight.size(0);
  LITEVM_CHECK(!padding || (-rows <= *padding && *padding < rows),
               "padding_idx must be within the number of embeddings, {}, but got {}", rows,
               *padding);
  if (padding && *padding < 0) *padding += rows;
  return pool_bags_operator<true>(context, weight, indices, offsets, scale_grad_by_freq, mode,
                                  sparse, factors, has_last_offset, padding.value_or(-1));
}

Pooled pool_whole_bags(Context& context, const Tensor& weight, const Tensor& indices,
                       const Tensor& offsets, bool scale_grad_by_freq, int64_t mode, bool sparse,
                       const MaybeTensor& factors, bool has_last_offset) {
  return pool_bags_operator<true>(context, weight, indices, offsets, scale_grad_by_freq, mode,
                                  sparse, factors, has_last_offset, -1);
}

double norm_of(std::span<const double> values, double order) {
  double total = order == -INFINITY ? INFINITY : 0;
  for (const double value : values) {
    const double size = std::fabs(value);
    if (std::isinf(order)) {
      total = order > 0 ? std::max(total, size) : std::min(total, size);
    } else {
      total += order == 0 ? static_cast<double>(size != 0) : std::pow(size, order);
    }
  }
  return std::isinf(order) || order == 0 ? total : std::pow(total, 1 / order);
}

// Scales down each named row whose norm is above `max_norm`, once however often it is named.
Tensor renorm(Context& context, Activation self, const Tensor& indices, double max_norm,
              double order) {
  check_table(self.tensor);
  const Tensor sorted = clone(context, as_positions(context, "indices", indices));
  int64_t* first = sorted.data<int64_t>();
  std::sort(first, first + sorted.numel());
  Tensor table = destination_for(context, self, MemoryFormat::Preserve);
  const Tensor values = context.empty({table.size(1)}, DType::Float64);
  const std::span<double> numbers(values.data<double>(), values.numel());
  for (const int64_t index : std::span(first, std::unique(first, first + sorted.numel()))) {
    context.check_deadline();
    LITEVM_CHECK_AS(Index, -table.size(0) <= index && index < table.size(0),
                    "index {} is out of range for {} embeddings", index, table.size(0));
    const int64_t offset = checked_mul(index < 0 ? index + table.size(0) : index, table.stride(0));
    const Tensor row =
        table.view_with(values.shape(), {table.stride(1)}, checked_add(table.offset(), offset));
    copy_into(context, values, row);
    const double norm = norm_of(numbers, order);
    if (!(norm > max_norm)) continue;
    for (double& number : numbers) number *= max_norm / (norm + 1e-7);
    copy_into(context, row, values);
  }
  return table;
}

Tensor renorm_in_place(Context& context, const Tensor& weight, const Tensor& indices,
                       double max_norm, double order) {
  return renorm(context, {weight, Activation::Reuse::Intended}, indices, max_norm, order);
}

constexpr Literal kBagArguments =
    "(Tensor weight, Tensor indices, Tensor offsets, bool scale_grad_by_freq=False, int mode=0, "
    "bool sparse=False, Tensor? per_sample_weights=None, bool include_last_offset=False";
constexpr Literal kBagResults = ") -> (Tensor, Tensor, Tensor, Tensor)";

constexpr std::array kRows{
    op<pool_whole_bags>(kSchema<"aten::embedding_bag", kBagArguments, kBagResults>),
    op<pool_padded_bags>(
        "aten::embedding_bag.padding_idx(Tensor weight, Tensor indices, Tensor offsets, "
        "bool scale_grad_by_freq, int mode, bool sparse, Tensor? per_sample_weights, "
        "bool include_last_offset, int? padding_idx) -> (Tensor, Tensor, Tensor, Tensor)"),
    op<pool_bags_operator<false>>(
        kSchema<"aten::_embedding_bag", kBagArguments, ", int padding_idx=-1", kBagResults>),
    op<pool_bags_operator<true>>(kSchema<"aten::_embedding_bag_forward_only", kBagArguments,
                                         ", int padding_idx=-1", kBagResults>),
    op<renorm>("aten::embedding_renorm(Tensor self, Tensor indices, float max_norm, "
               "float norm_type) -> Tensor")
        .in_place()
        .out("out"),
    // PyTorch's schema does not admit that this writes its argument.
    op<renorm_in_place>("aten::_no_grad_embedding_renorm_(Tensor(a!) weight, Tensor input, "
                        "float max_norm, float norm_type) -> Tensor(a!)"),
};

std::span<const int64_t> numbers_in(const Tensor& tensor) {
  return {tensor.data<int64_t>(), static_cast<size_t>(tensor.numel())};
}

}  // namespace

Tensor as_positions(const Context& context, std::string_view name, const Tensor& tensor) {
  LITEVM_CHECK(tensor.dtype() == DType::Int64 || tensor.dtype() == DType::Int32,
               "expected int64 or int32 {}, got {}", name, tensor.dtype());
  return contiguous(context, tensor, DType::Int64);
}

Bags::Bags(const Context& context, const Tensor& indices, int64_t count)
    : held_indices_(as_positions(context, "indices", indices)),
      indices_(numbers_in(held_indices_)),
      count_(count) {}

Bags::Bags(const Context& context, const Tensor& indices, const Tensor& offsets,
           bool has_last_offset)
    : Bags(context, indices, offsets.numel() - (has_last_offset ? 1 : 0)) {
  LITEVM_CHECK(offsets.rank() == 1, "offsets has to be a 1D Tensor, but got shape {}",
               offsets.shape());
  LITEVM_CHECK(count_ >= 0, "include_last_offset: number of offsets should be at least 1");
  held_offsets_ = as_positions(context, "offsets", offsets);
  offsets_ = numbers_in(held_offsets_);
  int64_t previous = 0;
  for (const int64_t offset : offsets_) {
    LITEVM_CHECK(previous <= offset && offset <= indices.numel(),
                 "offsets must rise from 0 to at most {}, but {} follows {}", indices.numel(),
                 offset, previous);
    previous = offset;
  }
}

kernels::Range Bags::operator[](int64_t bag) const {
  if (offsets_.empty()) return kernels::even_part(std::ssize(indices_), count_, bag);
  return {offsets_[bag], bag + 1 < std::ssize(offsets_) ? offsets_[bag + 1] : std::ssize(indices_)};
}

void Bags::for_each(const Context& context, int64_t columns,
                    FunctionRef<void(int64_t)> body) const {
  const int64_t rows_in_each = std::ssize(indices_) / std::max<int64_t>(count_, 1) + 1;
  kernels::parallel_rows(context, count_, checked_mul(rows_in_each, columns),
                         [&](kernels::Range bags) {
                           for (int64_t bag = bags.begin; bag < bags.end; ++bag) {
                             context.check_deadline();
                             body(bag);
                           }
                         });
}

}  // namespace litevm::embedding

namespace litevm {

extern constinit const OpTable embedding_bag_operators = selected<embedding::kRows>();

}  // namespace litevm
