// Copies in which the elements are reversed, rotated, repeated or partly zeroed.

#include "ops/tensor/rearrange.h"

#include <cstring>

#include "core/copy.h"
#include "core/strided_loop.h"
#include "ops/indexing/gather.h"
#include "ops/tensor/checks.h"
#include "ops/tensor/join.h"
#include "ops/tensor/reorder.h"
#include "ops/tensor/reshape.h"
#include "ops/tensor/slices.h"
#include "ops/tensor/views.h"

namespace litevm {
namespace {

Tensor roll_along(Context& context, const Tensor& self, int64_t shift, int64_t dim) {
  if (self.numel() == 0) return clone(context, self);
  const int64_t size = self.size(existing_axis(self, dim));
  const int64_t remainder = shift % size;
  const int64_t start = remainder > 0 ? size - remainder : -remainder;
  const Tensor tail = narrow(self, dim, start, size - start);
  const Tensor head = narrow(self, dim, 0, start);
  return cat(context, {tail, head}, dim);
}

Tensor repeat(Context& context, const Tensor& self, const Dims& repeats) {
  LITEVM_CHECK(repeats.size() >= self.rank(), "expected at least {} repeats for shape {}, got {}",
               self.rank(), self.shape(), repeats);
  check_not_quantized(self);
  Tensor tile = self;
  while (tile.rank() < repeats.size()) tile = unsqueeze(tile, 0);
  Dims shape;
  Dims tiled_shape;  // Each dimension as two: which tile, and where in it.
  Dims tiled_strides;
  const auto add_dimension = [&](int64_t size, int64_t stride) {
    if (size == 1) return;  // Or doubling the rank could take it past the limit.
    tiled_shape.push_back(size);
    tiled_strides.push_back(stride);
  };
  for (size_t axis = 0; axis < repeats.size(); ++axis) {
    LITEVM_CHECK(repeats[axis] >= 0, "repeats may not be negative, got {}", repeats);
    shape.push_back(checked_mul(repeats[axis], tile.size(axis)));
    add_dimension(repeats[axis], 0);
    add_dimension(tile.size(axis), tile.stride(axis));
  }
  Tensor result = context.empty(shape, self.dtype());
  if (result.numel() == 0) return result;
  copy_into(context, reshape(context, result, tiled_shape),
            self.view_with(tiled_shape, tiled_strides, self.offset()));
  return result;
}

template <size_t Axis>
Tensor flip_axis(Context& context, const Tensor& self) {
  LITEVM_CHECK(self.rank() > Axis, "Input must be >= {}-d.", Axis + 1);
  return flip(context, self, {Axis});
}

Tensor rot90(Context& context, const Tensor& self, int64_t k, const Dims& dims) {
  LITEVM_CHECK(dims.size() == 2 && self.rank() >= 2,
               "expected two of at least two dimensions, got dims {} of shape {}", dims,
               self.shape());
  const auto rank = static_cast<int64_t>(self.rank());
  for (const int64_t dim : dims)
    LITEVM_CHECK(-rank <= dim && dim < rank, "Rotation dim {} out of range", dim);
  axis_set(dims, self.rank());
  const int64_t turns = k & 3;
  if (turns == 0) return clone(context, self, MemoryFormat::Contiguous);
  if (turns == 2) return flip(context, self, dims);
  return transpose(flip(context, self, {dims[turns == 1 ? 1 : 0]}), dims[0], dims[1]);
}

Tensor tile(Context& context, const Tensor& self, Dims repeats) {
  while (repeats.size() < self.rank()) repeats.insert_at(0, 1);
  return repeat(context, self, repeats);
}

// Each position of `repeats`, as many times as it says.
Tensor repeated_positions(Context& context, const Tensor& repeats,
                          std::optional<int64_t> output_size) {
  LITEVM_CHECK(repeats.rank() == 1 && indexing::is_index_dtype(repeats.dtype()),
               "repeats must be an int32 or int64 vector, got {}", Value(repeats));
  // A copy, so that the counts cannot change once they are checked.
  const Tensor copy = context.empty(repeats.shape(), DType::Int64);
  copy_into(context, copy, repeats);
  const std::span counts(copy.data<int64_t>(), copy.numel());
  int64_t total = 0;
  for (const int64_t count : counts) {
    LITEVM_CHECK(count >= 0, "repeats can not be negative, got {}", count);
    total = checked_add(total, count);
  }
  LITEVM_CHECK(counts.empty() || output_size.value_or(total) == total,
               "Invalid output_size, expected {} but got {}", total, *output_size);
  const Tensor result = context.empty({total}, DType::Int64);
  auto* next = result.data<int64_t>();
  for (int64_t i = 0; i < std::ssize(counts); ++i) next = std::fill_n(next, counts[i], i);
  return cast(context, result, repeats.dtype());
}

Tensor repeat_each_by(Context& context, const Tensor& self, const Tensor& repeats,
                      std::optional<int64_t> dim, std::optional<int64_t> output_size) {
  const Tensor source = dim ? self : reshape(context, self, {self.numel()});
  const int64_t size = source.size(existing_axis(source, dim.value_or(0)));
  return indexing::index_select(context, source, dim.value_or(0),
                                repeated_positions(context, expand(repeats, {size}), output_size));
}

Tensor repeat_each(Context& context, const Tensor& self, int64_t repeats,
                   std::optional<int64_t> dim, std::optional<int64_t> output_size) {
  constexpr int64_t kFewRepeats = 8;
  check_not_quantized(self);
  LITEVM_CHECK(repeats >= 0, "Repeats must be non-negative, got {}", repeats);
  const Tensor source = dim ? self : reshape(context, self, {self.numel()});
  const size_t axis = existing_axis(source, dim.value_or(0));
  Dims shape(source.shape());
  shape[axis] = checked_mul(shape[axis], repeats);
  LITEVM_CHECK(output_size.value_or(shape[axis]) == shape[axis],
               "Invalid output_size, expected {} but got {}", shape[axis], *output_size);
  if (axis + 1 == shape.size() && repeats <= kFewRepeats) {
    // One strided pass for each repeat, where a single copy would go in runs of a few elements.
    Tensor result = context.empty(shape, source.dtype());
    for (int64_t i = 0; i < repeats; ++i)
      copy_into(context, slice(result, -1, i, std::nullopt, repeats), source);
    return result;
  }
  Dims spread(source.rank(), -1);
  spread.insert_at(axis + 1, repeats);
  const Tensor copies = expand(unsqueeze(source, static_cast<int64_t>(axis) + 1), spread);
  return reshape(context, clone(context, copies, MemoryFormat::Contiguous), shape);
}

enum class Triangle : uint8_t { Lower, Upper };

Tensor keep_triangle(Context& context, const Tensor& self, int64_t diagonal, Triangle kept) {
  LITEVM_CHECK(self.rank() >= 2, "input tensor must have at least 2 dimensions, got shape {}",
               self.shape());
  check_not_quantized(self);
  Tensor result = clone(context, self, MemoryFormat::Contiguous);
  if (result.numel() == 0) return result;

  const int64_t rows = self.size(self.rank() - 2);
  const int64_t columns = self.size(self.rank() - 1);
  const int64_t shift = std::clamp(diagonal, -rows, columns) + (kept == Triangle::Lower ? 1 : 0);
  const size_t size = element_size(self.dtype());
  auto* const data = static_cast<std::byte*>(result.raw_data());
  for (int64_t row = 0; row < result.numel() / columns; ++row) {
    const int64_t border = std::clamp<int64_t>(row % rows + shift, 0, columns);
    const int64_t begin = kept == Triangle::Lower ? border : 0;
    const int64_t end = kept == Triangle::Lower ? columns : border;
    std::memset(data + (row * columns + begin) * size, 0, (end - begin) * size);
  }
  return result;
}

template <Triangle Kept>
Tensor triangle(Context& context, const Tensor& self, int64_t diagonal) {
  return keep_triangle(context, self, diagonal, Kept);
}

constexpr std::array kRows{
    op<flip>("aten::flip(Tensor self, int[] dims) -> Tensor").out("out"),
    op<roll>("aten::roll(Tensor self, SymInt[1] shifts, int[1] dims=[]) -> Tensor").out("out"),
    op<repeat>("aten::repeat(Tensor self, SymInt[] repeats) -> Tensor").out("out"),
    op<triangle<Triangle::Lower>>("aten::tril(Tensor self, SymInt diagonal=0) -> Tensor")
        .in_place()
        .out("out")
        .with(Trait::ExactOut),
    op<triangle<Triangle::Upper>>("aten::triu(Tensor self, SymInt diagonal=0) -> Tensor")
        .in_place()
        .out("out")
        .with(Trait::ExactOut),
    op<flip_axis<0>>("aten::flipud(Tensor self) -> Tensor"),
    op<flip_axis<1>>("aten::fliplr(Tensor self) -> Tensor"),
    op<rot90>("aten::rot90(Tensor self, int k=1, int[] dims=[0, 1]) -> Tensor").out("out"),
    op<tile>("aten::tile(Tensor self, SymInt[] dims) -> Tensor"),
    op<repeated_positions>(
        "aten::repeat_interleave.Tensor(Tensor repeats, *, SymInt? output_size=None) -> Tensor")
        .out("Tensor_out"),
    op<repeat_each_by>("aten::repeat_interleave.self_Tensor(Tensor self, Tensor repeats, int? "
                       "dim=None, *, SymInt? output_size=None) -> Tensor"),
    op<repeat_each>("aten::repeat_interleave.self_int(Tensor self, SymInt repeats, int? dim=None, "
                    "*, SymInt? output_size=None) -> Tensor"),
};

}  // namespace

Tensor flip(Context& context, const Tensor& self, const Dims& dims) {
  const auto flipped = axis_set(dims, self.rank());
  check_no_channel_scales(self);
  Tensor result = empty_like(context, self, self.dtype());
  if (self.numel() == 0) return result;

  Dims strides(self.strides());
  int64_t last = 0;
  for (size_t axis = 0; axis < self.rank(); ++axis) {
    if (!flipped[axis]) continue;
    last += (self.size(axis) - 1) * strides[axis];
    strides[axis] = -strides[axis];
  }
  const size_t size = element_size(self.dtype());
  const ConvertRun move = converter(self.dtype(), self.dtype());
  StridedLoop loop(self.shape());
  loop.add(result);
  loop.add(static_cast<std::byte*>(self.raw_data()) + last * size, size, strides);
  loop.run_parallel(context, [&](const StridedLoop::Run& run) {
    move(run.data[0], run.step[0], run.data[1], run.step[1], run.count);
  });
  return result;
}

Tensor roll(Context& context, const Tensor& self, const Dims& shifts, const Dims& dims) {
  if (dims.empty() && shifts.size() == 1) {
    const Tensor flat = reshape(context, self, {self.numel()});
    return reshape(context, roll_along(context, flat, shifts[0], 0), self.shape());
  }
  LITEVM_CHECK(!shifts.empty() && shifts.size() == dims.size(),
               "shifts and dimensions must align. shifts: {}, dims: {}", shifts, dims);
  Tensor result = self;
  for (size_t i = 0; i < dims.size(); ++i) result = roll_along(context, result, shifts[i], dims[i]);
  return result;
}

extern constinit const OpTable rearranging_operators = selected<kRows>();

}  // namespace litevm
