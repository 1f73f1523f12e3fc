// Views of a part of a tensor, and lists of views that divide one.

#include "ops/tensor/slices.h"

#include "core/budget.h"
#include "core/copy.h"
#include "core/out.h"
#include "ops/tensor/views.h"

namespace litevm {
namespace {

// An empty or expanded tensor can have any size at no cost, but each of its pieces takes memory.
constexpr int64_t kMaxPieces = int64_t{1} << 22;

int64_t offset_of(const Tensor& self, size_t axis, int64_t position) {
  return checked_add(self.offset(), checked_mul(position, self.stride(axis)));
}

// `length` positions along `axis`, `step` apart.
Tensor positions(const Tensor& self, size_t axis, int64_t start, int64_t length, int64_t step = 1) {
  Dims shape(self.shape());
  Dims strides(self.strides());
  shape[axis] = length;
  // A step too large to multiply is never taken.
  if (__builtin_mul_overflow(self.stride(axis), step, &strides[axis])) {
    strides[axis] = self.stride(axis);
  }
  return make_view(self, shape, strides, offset_of(self, axis, start));
}

Tensor narrow_from_tensor(const Tensor& self, int64_t dim, const Tensor& start, int64_t length) {
  LITEVM_CHECK(start.rank() == 0 && is_integer(start.dtype()),
               "start must be an 0-dim integral Tensor, got {}", Value(start));
  return narrow(self, dim, item(start).to<int64_t>(), length);
}

Tensor unfold(const Tensor& self, int64_t dim, int64_t size, int64_t step) {
  const size_t axis = wrap_dim(dim, self.rank());
  const int64_t length = self.rank() == 0 ? 1 : self.size(axis);
  LITEVM_CHECK(size >= 0 && size <= length,
               "maximum size for tensor at dimension {} is {} but size is {}", axis, length, size);
  LITEVM_CHECK(step > 0, "step is {} but must be > 0", step);
  if (self.rank() == 0) return make_view(self, {size}, {1}, self.offset());

  Dims shape(self.shape());
  Dims strides(self.strides());
  shape[axis] = checked_add((length - size) / step, 1);
  strides[axis] = checked_mul(strides[axis], step);
  shape.push_back(size);
  strides.push_back(self.stride(axis));
  return make_view(self, shape, strides, self.offset());
}

size_t axis_to_split(const Tensor& self, int64_t dim) {
  LITEVM_CHECK(self.rank() > 0, "expected at least a 1-dimensional tensor");
  return wrap_dim(dim, self.rank());
}

void check_piece_count(int64_t count) {
  LITEVM_CHECK_AS(Limit, count <= kMaxPieces,
                  "a tensor may be split into at most {} pieces, got {}", kMaxPieces, count);
  Budget::check_fits(static_cast<uint64_t>(count) * sizeof(TensorImpl));
}

std::vector<Tensor> make_pieces(int64_t count, FunctionRef<Tensor(int64_t)> piece) {
  check_piece_count(count);
  std::vector<Tensor> pieces;
  pieces.reserve(count);
  for (int64_t i = 0; i < count; ++i) {
    Budget::charge(sizeof(TensorImpl));
    pieces.push_back(piece(i));
  }
  return pieces;
}

std::vector<Tensor> split(const Tensor& self, int64_t split_size, int64_t dim) {
  const size_t axis = axis_to_split(self, dim);
  const int64_t size = self.size(axis);
  LITEVM_CHECK(split_size > 0 || (split_size == 0 && size == 0),
               "cannot split a dimension of size {} into pieces of size {}", size, split_size);
  return make_pieces(size == 0 ? 1 : (size - 1) / split_size + 1, [&](int64_t i) {
    return positions(self, axis, i * split_size, std::min(split_size, size - i * split_size));
  });
}

std::vector<Tensor> split_with_sizes(const Tensor& self, const Dims& sizes, int64_t dim) {
  const size_t axis = axis_to_split(self, dim);
  int64_t start = 0;
  std::vector<Tensor> pieces = make_pieces(std::ssize(sizes), [&](int64_t i) {
    LITEVM_CHECK(sizes[i] >= 0 && sizes[i] <= self.size(axis) - start,
                 "split sizes {} do not fit in dimension {} of shape {}", sizes, axis,
                 self.shape());
    return positions(self, axis, std::exchange(start, start + sizes[i]), sizes[i]);
  });
  LITEVM_CHECK(start == self.size(axis),
               "split_with_sizes expects split_sizes to sum exactly to {}, but got {}",
               self.size(axis), sizes);
  return pieces;
}

std::vector<Tensor> chunk(const Tensor& self, int64_t chunks, int64_t dim) {
  LITEVM_CHECK(chunks > 0, "chunk expects `chunks` to be greater than 0, got: {}", chunks);
  const int64_t size = self.size(axis_to_split(self, dim));
  if (size == 0) return make_pieces(chunks, [&](int64_t) { return alias(self); });
  return split(self, (size - 1) / chunks + 1, dim);
}

std::vector<Tensor> unbind(const Tensor& self, int64_t dim) {
  return make_pieces(self.size(existing_axis(self, dim)),
                     [&](int64_t i) { return select(self, dim, i); });
}

// The first pieces are longer by one, if the sections cannot be equal.
std::vector<Tensor> split_in_sections(const Tensor& self, int64_t sections, int64_t dim) {
  const size_t axis = axis_to_split(self, dim);
  LITEVM_CHECK(sections > 0, "number of sections must be larger than 0, got {}", sections);
  const int64_t least = self.size(axis) / sections;
  const int64_t longer = self.size(axis) % sections;
  return make_pieces(sections, [&](int64_t i) {
    return positions(self, axis, i * least + std::min(i, longer), least + (i < longer ? 1 : 0));
  });
}

std::vector<Tensor> split_at(const Tensor& self, const Dims& indices, int64_t dim) {
  const int64_t size = self.size(axis_to_split(self, dim));
  const int64_t cuts = std::ssize(indices);
  return make_pieces(cuts + 1, [&](int64_t i) {
    return slice(self, dim, i == 0 ? 0 : indices[i - 1], i == cuts ? size : indices[i], 1);
  });
}

std::vector<Tensor> split_by_tensor(Context& context, const Tensor& self, const Tensor& how,
                                    int64_t dim) {
  LITEVM_CHECK(how.dtype() == DType::Int64 && how.rank() <= 1,
               "expected tensor_indices_or_sections to be a 0-d or 1-d int64 tensor, got {}",
               Value(how));
  if (how.rank() == 0) return split_in_sections(self, item(how).to<int64_t>(), dim);
  check_piece_count(how.numel());
  const Tensor indices = contiguous(context, how);
  return split_at(self, {indices.data<int64_t>(), indices.data<int64_t>() + how.numel()}, dim);
}

// The values are the least rank that can be split that way.
enum class Direction : uint8_t { Horizontal = 1, Vertical = 2, Depth = 3 };

int64_t dim_of(const Tensor& self, Direction direction) {
  const auto least = static_cast<size_t>(direction);
  LITEVM_CHECK(self.rank() >= least,
               "requires a tensor with at least {} dimension, but got a tensor with {} dimensions!",
               least, self.rank());
  if (direction == Direction::Depth) return 2;
  return direction == Direction::Horizontal && self.rank() > 1 ? 1 : 0;
}

template <Direction D>
std::vector<Tensor> split_evenly(const Tensor& self, int64_t sections) {
  const int64_t dim = dim_of(self, D);
  LITEVM_CHECK(sections <= 0 || self.size(dim) % sections == 0,
               "the size of dimension {} of shape {} is not divisible by {}", dim, self.shape(),
               sections);
  return split_in_sections(self, sections, dim);
}

template <Direction D>
std::vector<Tensor> split_toward(const Tensor& self, const Dims& indices) {
  return split_at(self, indices, dim_of(self, D));
}

void store_pieces(Context& context, const std::vector<Tensor>& pieces,
                  const std::vector<Tensor>& out) {
  LITEVM_CHECK(out.size() == pieces.size(), "expected {} out tensors, got {}", pieces.size(),
               out.size());
  for (size_t i = 0; i < out.size(); ++i) {
    LITEVM_CHECK(out[i].dtype() == pieces[i].dtype(), "expected an out tensor of dtype {}, got {}",
                 pieces[i].dtype(), out[i].dtype());
    store_out(context, out[i], contiguous(context, pieces[i]));
  }
}

template <auto Split, class Sizes>
void split_into(Context& context, const Tensor& self, Sizes sizes, int64_t dim,
                const std::vector<Tensor>& out) {
  store_pieces(context, Split(self, sizes, dim), out);
}

void unbind_into(Context& context, const Tensor& self, int64_t dim,
                 const std::vector<Tensor>& out) {
  store_pieces(context, unbind(self, dim), out);
}

constexpr std::array kRows{
    op<select>("aten::select.int(Tensor(a) self, int dim, SymInt index) -> Tensor(a)"),
    slicing<slice>(
        "aten::slice.Tensor(Tensor(a) self, int dim=0, SymInt? start=None, SymInt? end=None, "
        "SymInt step=1) -> Tensor(a)"),
    slicing<narrow>(
        "aten::narrow(Tensor(a) self, int dim, SymInt start, SymInt length) -> Tensor(a)"),
    op<narrow_from_tensor>(
        "aten::narrow.Tensor(Tensor(a) self, int dim, Tensor start, SymInt length) -> Tensor(a)"),
    op<diagonal>(
        "aten::diagonal(Tensor(a) self, int offset=0, int dim1=0, int dim2=1) -> Tensor(a)"),
    op<diagonal>("aten::linalg_diagonal(Tensor(a) A, *, int offset=0, int dim1=-2, int dim2=-1) -> "
                 "Tensor(a)"),
    op<unfold>("aten::unfold(Tensor(a) self, int dimension, int size, int step) -> Tensor(a)"),

    slicing<split>(
        "aten::split.Tensor(Tensor(a -> *) self, SymInt split_size, int dim=0) -> Tensor(a)[]"),
    slicing<split_with_sizes>(
        "aten::split(Tensor(a -> *) self, int[] split_sizes, int dim=0) -> Tensor(a)[]"),
    slicing<split_with_sizes>(
        "aten::split.sizes(Tensor(a -> *) self, SymInt[] split_size, int dim=0) -> Tensor(a)[]"),
    slicing<split_with_sizes>(
        "aten::split_with_sizes(Tensor(a -> *) self, SymInt[] split_sizes, int "
        "dim=0) -> Tensor(a)[]"),
    slicing<chunk>("aten::chunk(Tensor(a -> *) self, int chunks, int dim=0) -> Tensor(a)[]"),
    op<unbind>("aten::unbind.int(Tensor(a -> *) self, int dim=0) -> Tensor(a)[]"),
    slicing<split>(
        "aten::unsafe_split.Tensor(Tensor self, SymInt split_size, int dim=0) -> Tensor[]")
        .with(Trait::MayReturnInput),
    slicing<split_with_sizes>(
        "aten::unsafe_split_with_sizes(Tensor self, SymInt[] split_sizes, int dim=0) -> Tensor[]")
        .with(Trait::MayReturnInput),
    slicing<chunk>("aten::unsafe_chunk(Tensor self, int chunks, int dim=0) -> Tensor[]")
        .with(Trait::MayReturnInput),
    slicing<split_in_sections>(
        "aten::tensor_split.sections(Tensor(a -> *) self, SymInt sections, int "
        "dim=0) -> Tensor(a)[]"),
    slicing<split_at>(
        "aten::tensor_split.indices(Tensor(a -> *) self, SymInt[] indices, int dim=0) -> "
        "Tensor(a)[]"),
    op<split_by_tensor>("aten::tensor_split.tensor_indices_or_sections(Tensor(a -> *) self, Tensor "
                        "tensor_indices_or_sections, int dim=0) -> Tensor(a)[]"),
    op<split_evenly<Direction::Horizontal>>(
        "aten::hsplit.int(Tensor(a -> *) self, int sections) -> Tensor(a)[]"),
    op<split_toward<Direction::Horizontal>>(
        "aten::hsplit.array(Tensor(a -> *) self, int[] indices) -> Tensor(a)[]"),
    op<split_evenly<Direction::Vertical>>(
        "aten::vsplit.int(Tensor(a -> *) self, int sections) -> Tensor(a)[]"),
    op<split_toward<Direction::Vertical>>(
        "aten::vsplit.array(Tensor(a -> *) self, int[] indices) -> Tensor(a)[]"),
    op<split_evenly<Direction::Depth>>(
        "aten::dsplit.int(Tensor(a -> *) self, int sections) -> Tensor(a)[]"),
    op<split_toward<Direction::Depth>>(
        "aten::dsplit.array(Tensor(a -> *) self, int[] indices) -> Tensor(a)[]"),

    copying<unbind>("aten::unbind_copy.int(Tensor self, int dim=0) -> Tensor[]"),
    copying<split>(
        "aten::split_copy.Tensor(Tensor self, SymInt split_size, int dim=0) -> Tensor[]"),
    copying<split_with_sizes>(
        "aten::split_with_sizes_copy(Tensor self, SymInt[] split_sizes, int dim=0) -> Tensor[]"),
    op<unbind_into>("aten::unbind_copy.int_out(Tensor self, int dim=0, *, Tensor(a!)[] out) -> ()"),
    op<split_into<split, int64_t>>("aten::split_copy.Tensor_out(Tensor self, SymInt split_size, "
                                   "int dim=0, *, Tensor(a!)[] out) -> ()"),
    op<split_into<split_with_sizes, const Dims&>>(
        "aten::split_with_sizes_copy.out(Tensor self, SymInt[] split_sizes, int dim=0, *, "
        "Tensor(a!)[] out) -> ()"),
    copying<select>("aten::select_copy.int(Tensor self, int dim, SymInt index) -> Tensor")
        .out("int_out")
        .with(Trait::ExactOut),
    copying<slice>("aten::slice_copy.Tensor(Tensor self, int dim=0, SymInt? start=None, SymInt? "
                   "end=None, SymInt step=1) -> Tensor")
        .out("Tensor_out")
        .with(Trait::ExactOut),
    copying<narrow>(
        "aten::narrow_copy(Tensor self, int dim, SymInt start, SymInt length) -> Tensor")
        .out("out")
        .with(Trait::ExactOut),
    copying<diagonal>(
        "aten::diagonal_copy(Tensor self, int offset=0, int dim1=0, int dim2=1) -> Tensor")
        .out("out")
        .with(Trait::ExactOut),
    copying<unfold>("aten::unfold_copy(Tensor self, int dimension, int size, int step) -> Tensor")
        .out("out")
        .with(Trait::ExactOut),
};

}  // namespace

Tensor select(const Tensor& self, int64_t dim, int64_t index) {
  LITEVM_CHECK_AS(Index, self.rank() > 0, "select() cannot be applied to a 0-dim tensor.");
  const size_t axis = wrap_dim(dim, self.rank());
  const int64_t size = self.size(axis);
  LITEVM_CHECK_AS(Index, -size <= index && index < size,
                  "select(): index {} out of range for tensor of size {} at dimension {}", index,
                  self.shape(), axis);
  return make_view(self, without(self.shape(), axis), without(self.strides(), axis),
                   offset_of(self, axis, index < 0 ? index + size : index));
}

Tensor slice(const Tensor& self, int64_t dim, std::optional<int64_t> start,
             std::optional<int64_t> end, int64_t step) {
  LITEVM_CHECK_AS(Index, self.rank() > 0, "slice() cannot be applied to a 0-dim tensor.");
  const size_t axis = wrap_dim(dim, self.rank());
  LITEVM_CHECK(step > 0, "slice step must be positive, got {}", step);
  const int64_t size = self.size(axis);
  const auto clamped = [&](int64_t bound) {
    return std::clamp<int64_t>(bound < 0 ? bound + size : bound, 0, size);
  };
  const int64_t first = clamped(start.value_or(0));
  const int64_t span = clamped(end.value_or(size)) - first;
  return positions(self, axis, first, span > 0 ? (span - 1) / step + 1 : 0, step);
}

Tensor diagonal(const Tensor& self, int64_t offset, int64_t dim1, int64_t dim2) {
  const size_t rows = wrap_dim(dim1, self.rank());
  const size_t columns = wrap_dim(dim2, self.rank());
  LITEVM_CHECK(rows != columns, "diagonal dimensions cannot be identical {}, {}", dim1, dim2);
  const int64_t shift = std::clamp(offset, -self.size(rows), self.size(columns));
  const int64_t length = std::min(self.size(rows) + std::min<int64_t>(shift, 0),
                                  self.size(columns) - std::max<int64_t>(shift, 0));
  const auto others = [&](IntSpan dims) {
    return without(without(dims, std::max(rows, columns)), std::min(rows, columns));
  };
  Dims shape = others(self.shape());
  Dims strides = others(self.strides());
  shape.push_back(length);
  strides.push_back(checked_add(self.stride(rows), self.stride(columns)));
  return make_view(self, shape, strides,
                   offset_of(self, shift < 0 ? rows : columns, length > 0 ? std::abs(shift) : 0));
}

Tensor narrow(const Tensor& self, int64_t dim, int64_t start, int64_t length) {
  LITEVM_CHECK(self.rank() > 0, "narrow() cannot be applied to a 0-dim tensor.");
  LITEVM_CHECK(length >= 0, "narrow(): length must be non-negative, got {}", length);
  const size_t axis = wrap_dim(dim, self.rank());
  const int64_t size = self.size(axis);
  LITEVM_CHECK_AS(Index, -size <= start && start <= size,
                  "start out of range (expected to be in range of [{}, {}], but got {})", -size,
                  size, start);
  const int64_t first = start < 0 ? start + size : start;
  LITEVM_CHECK(length <= size - first, "start ({}) + length ({}) exceeds dimension size ({}).",
               first, length, size);
  return positions(self, axis, first, length);
}

extern constinit const OpTable slice_operators = selected<kRows>();

}  // namespace litevm
