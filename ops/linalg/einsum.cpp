// Contractions: einsum, and the operators that are special cases of it.
//
// Every operand is first viewed with one dimension for each subscript, of size 1 where it has none.
// Pairs are then multiplied as batches of matrices. Which subscripts become the batch, the rows and
// the columns decides the result's strides, so it is chosen as PyTorch chooses it.

#include <deque>
#include <numeric>

#include "core/copy.h"
#include "core/op_table.h"
#include "ops/elementwise/arithmetic.h"
#include "ops/linalg/batches.h"
#include "ops/linalg/rows.h"
#include "ops/nn/matmul.h"
#include "ops/reduction/totals.h"
#include "ops/tensor/reshape.h"
#include "ops/tensor/views.h"

namespace litevm::linalg {
namespace {

using MaybeDims = std::optional<Dims>;

Dims sizes_of(const Tensor& tensor, IntSpan axes) {
  Dims sizes;
  for (const int64_t axis : axes) sizes.push_back(tensor.size(axis));
  return sizes;
}

Dims count_from(int64_t first, size_t count) {
  Dims numbers(count);
  std::iota(numbers.begin(), numbers.end(), first);
  return numbers;
}

Tensor sum_over(const Context& context, const Tensor& tensor, const Dims& axes, bool keepdim) {
  if (axes.empty()) return tensor;
  return reduction::sum(context, tensor, reduction::Axes::of(tensor, axes, keepdim));
}

// A view of `tensor` with `batch` as it is, and each of `rows` and `columns` merged into one
// dimension. It is a copy only if they cannot be merged.
Tensor as_matrices(Context& context, const Tensor& tensor, IntSpan batch, IntSpan rows,
                   IntSpan columns) {
  const Dims shape = joined(sizes_of(tensor, batch), {count_elements(sizes_of(tensor, rows)),
                                                      count_elements(sizes_of(tensor, columns))});
  return reshape(context, with_axes(tensor, joined(joined(batch, rows), columns)), shape);
}

// The product of two operands, summed over `summed`, which both have and the result has as size 1.
Tensor contract_pair(Context& context, Tensor left, Tensor right, const Dims& summed) {
  if (summed.empty()) return elementwise::mul(context, left, right);
  Dims batch;
  Dims rows;
  Dims columns;
  for (const int64_t axis : count_from(0, left.rank())) {
    if (std::count(summed.begin(), summed.end(), axis) != 0) continue;
    (left.size(axis) == 1 ? columns : right.size(axis) == 1 ? rows : batch).push_back(axis);
  }
  if (!rows.empty() && !columns.empty() && columns.back() < rows[0]) {
    std::swap(left, right);
    std::swap(rows, columns);
  }
  const Tensor product = nn::matmul(context, as_matrices(context, left, batch, rows, summed),
                                    as_matrices(context, right, batch, summed, columns));
  const Dims order = joined(joined(batch, rows), joined(summed, columns));
  const Dims sizes = joined(sizes_of(left, joined(batch, rows)),
                            joined(Dims(summed.size(), 1), sizes_of(right, columns)));
  Dims inverse(order.size());
  for (size_t i = 0; i < order.size(); ++i) inverse[order[i]] = static_cast<int64_t>(i);
  return with_axes(product.view_with(sizes, strides_for(sizes), product.offset()), inverse);
}

// The product of `operands`, which have one rank, summed over all but the first `kept` dimensions.
// `path` lists pairs of positions to multiply, each product going to the end.
Tensor contract(Context& context, std::deque<Tensor> operands, size_t kept, const MaybeDims& path) {
  const size_t rank = operands[0].rank();
  Dims shape(rank, 1);
  Dims users(rank);
  for (const Tensor& operand : operands) {
    shape = broadcast_shapes(shape, operand.shape());
    for (size_t axis = 0; axis < rank; ++axis) users[axis] += operand.size(axis) != 1 ? 1 : 0;
  }
  if (operands.size() == 1)
    return sum_over(context, operands[0], count_from(static_cast<int64_t>(kept), rank - kept),
                    false);

  for (size_t step = 0; operands.size() > 1; step += 2) {
    context.check_deadline();
    const int64_t first = path ? std::min((*path)[step], (*path)[step + 1]) : 0;
    const int64_t second = path ? std::max((*path)[step], (*path)[step + 1]) : 1;
    LITEVM_CHECK(first != second && first >= 0 && second < std::ssize(operands),
                 "invalid contraction ({}, {}) of {} operands in the path", first, second,
                 operands.size());
    const Tensor left = operands[first];
    const Tensor right = operands[second];
    operands.erase(operands.begin() + second);
    operands.erase(operands.begin() + first);

    // A subscript is summed as soon as no other operand needs it.
    Dims shared;
    Dims left_only;
    Dims right_only;
    for (const int64_t axis : count_from(static_cast<int64_t>(kept), rank - kept)) {
      const bool in_left = left.size(axis) != 1;
      const bool in_right = right.size(axis) != 1;
      if (in_left && in_right) --users[axis];
      if (users[axis] != 1 || (!in_left && !in_right)) continue;
      (!in_left ? right_only : in_right ? shared : left_only).push_back(axis);
    }
    const Tensor product = contract_pair(context, sum_over(context, left, left_only, true),
                                         sum_over(context, right, right_only, true), shared);
    path ? operands.push_back(product) : operands.push_front(product);
  }
  return with_axes(operands[0], count_from(0, kept));
}

// Letters are numbered in the order of their codes, and the ellipsis comes after them.
constexpr int64_t kLetters = 26;
constexpr int64_t kEllipsis = 2 * kLetters;

struct Equation {
  std::vector<Dims> inputs;
  MaybeDims output;
};

// No tensor could use more than its dimensions and an ellipsis.
void check_subscript_count(size_t count) {
  LITEVM_CHECK(count <= kMaxRank + 1, "too many subscripts for a tensor of at most {} dimensions",
               kMaxRank);
}

Dims parse_subscripts(std::string_view term) {
  Dims subscripts;
  for (size_t i = 0; i < term.size(); ++i) {
    const char letter = term[i];
    if (letter == '.') {
      LITEVM_CHECK(term.substr(i, 3) == "...", "found '.' that is not part of an ellipsis");
      subscripts.push_back(kEllipsis);
      i += 2;
    } else if (letter != ' ') {
      const bool is_upper = letter >= 'A' && letter <= 'Z';
      LITEVM_CHECK(is_upper || (letter >= 'a' && letter <= 'z'),
                   "invalid subscript in the equation: subscripts must be in [a-zA-Z]");
      subscripts.push_back(is_upper ? letter - 'A' : letter - 'a' + kLetters);
    }
    check_subscript_count(subscripts.size());
  }
  return subscripts;
}

Equation parse_equation(std::string_view source, size_t operands) {
  Equation equation;
  if (const size_t arrow = source.find("->"); arrow != std::string_view::npos) {
    equation.output = parse_subscripts(source.substr(arrow + 2));
    source = source.substr(0, arrow);
  }
  const auto terms = static_cast<size_t>(std::count(source.begin(), source.end(), ',')) + 1;
  LITEVM_CHECK(terms == operands, "the equation has {} operands, but {} were provided", terms,
               operands);
  for (size_t begin = 0, end = 0; begin <= source.size(); begin = end + 1) {
    end = std::min(source.find(',', begin), source.size());
    equation.inputs.push_back(parse_subscripts(source.substr(begin, end - begin)));
  }
  return equation;
}

// Gives each subscript its dimension: those of the output first, then those that are summed.
class Placement {
 public:
  Placement(const Equation& equation, const std::vector<Tensor>& tensors) {
    std::array<int64_t, kEllipsis + 1> uses{};
    for (size_t i = 0; i < tensors.size(); ++i) {
      const Dims& subscripts = equation.inputs[i];
      const int64_t ellipses = std::count(subscripts.begin(), subscripts.end(), kEllipsis);
      const int64_t unnamed =
          static_cast<int64_t>(tensors[i].rank()) - (std::ssize(subscripts) - ellipses);
      LITEVM_CHECK(ellipses <= 1, "operand {} has more than one ellipsis", i);
      LITEVM_CHECK(ellipses == 1 ? unnamed >= 0 : unnamed == 0,
                   "the number of subscripts in the equation ({}) does not match the number of "
                   "dimensions ({}) for operand {}",
                   std::ssize(subscripts) - ellipses, tensors[i].rank(), i);
      ellipsis_rank_ = std::max(ellipsis_rank_, unnamed);
      for (const int64_t subscript : subscripts) ++uses[subscript];
    }
    axes_.fill(-1);
    if (equation.output) {
      for (const int64_t subscript : *equation.output) {
        LITEVM_CHECK(subscript == kEllipsis || uses[subscript] > 0,
                     "an output subscript does not appear in the equation for any input operand");
        LITEVM_CHECK(axes_[subscript] < 0, "a subscript appears more than once in the output");
        place(subscript);
      }
    } else {
      place(kEllipsis);
      for (int64_t letter = 0; letter < kEllipsis; ++letter) {
        if (uses[letter] == 1) place(letter);
      }
    }
    output_rank_ = rank_;
    place(kEllipsis);
    for (int64_t letter = 0; letter < kEllipsis; ++letter) {
      if (uses[letter] > 0) place(letter);
    }
  }

  size_t output_rank() const { return output_rank_; }

  // A subscript that is repeated takes the diagonal.
  Tensor align(const Tensor& tensor, const Dims& subscripts) const {
    Dims shape(rank_, 1);
    Dims strides(rank_, 0);
    Dims is_set(rank_, 0);
    size_t source = 0;
    const int64_t unnamed = static_cast<int64_t>(tensor.rank()) - (std::ssize(subscripts) - 1);
    for (const int64_t subscript : subscripts) {
      const bool is_ellipsis = subscript == kEllipsis;
      const int64_t end = axes_[subscript] + (is_ellipsis ? ellipsis_rank_ : 1);
      for (int64_t axis = end - (is_ellipsis ? unnamed : 1); axis < end; ++axis, ++source) {
        LITEVM_CHECK(is_set[axis] == 0 || shape[axis] == tensor.size(source),
                     "a subscript is repeated for an operand, but the sizes {} and {} differ",
                     shape[axis], tensor.size(source));
        is_set[axis] = 1;
        shape[axis] = tensor.size(source);
        strides[axis] = checked_add(strides[axis], tensor.stride(source));
      }
    }
    // As from unsqueeze, since element-wise results are ordered by these strides too.
    for (size_t axis = rank_; axis-- > 0;) {
      if (is_set[axis] != 0) continue;
      strides[axis] = axis + 1 == rank_ ? 1 : checked_mul(shape[axis + 1], strides[axis + 1]);
    }
    return make_view(tensor, shape, strides, tensor.offset());
  }

 private:
  void place(int64_t subscript) {
    if (axes_[subscript] >= 0) return;
    axes_[subscript] = static_cast<int64_t>(rank_);
    rank_ += subscript == kEllipsis ? ellipsis_rank_ : 1;
  }

  std::array<int64_t, kEllipsis + 1> axes_{};
  int64_t ellipsis_rank_ = 0;
  size_t output_rank_ = 0;
  size_t rank_ = 0;
};

// `equation` has an input for each of `tensors`.
Tensor evaluate(Context& context, const Equation& equation, const std::vector<Tensor>& tensors,
                const MaybeDims& path) {
  const size_t path_length = std::max<size_t>(2 * (tensors.size() - 1), 1);
  LITEVM_CHECK(!path || path->size() == path_length,
               "expected a contraction path of {} positions, got {}", path_length, path->size());
  const Placement placement(equation, tensors);
  std::deque<Tensor> operands;
  for (size_t i = 0; i < tensors.size(); ++i)
    operands.push_back(placement.align(tensors[i], equation.inputs[i]));
  return contract(context, std::move(operands), placement.output_rank(), path);
}

Tensor einsum(Context& context, const std::string& equation, const std::vector<Tensor>& tensors,
              const MaybeDims& path) {
  return evaluate(context, parse_equation(equation, tensors.size()), tensors, path);
}

// Each tensor is followed by its subscripts as numbers, and those of the output may come last.
Tensor einsum_of_lists(Context& context, const Tensor& first, Arguments rest) {
  const auto subscripts_at = [&](size_t index) {
    const Dims subscripts = detail::Boxing<Dims>::unbox(context, rest[index]);
    check_subscript_count(subscripts.size());
    for (const int64_t subscript : subscripts) {
      LITEVM_CHECK(subscript >= 0 && subscript < kEllipsis,
                   "expected subscripts in the range [0, {}), got {}", kEllipsis, subscript);
    }
    return subscripts;
  };
  LITEVM_CHECK(rest.size() > 0, "expected a list of subscripts after the first operand");
  std::vector<Tensor> tensors{first};
  Equation equation{{subscripts_at(0)}};
  for (size_t i = 1; i + 1 < rest.size(); i += 2) {
    tensors.push_back(detail::Boxing<Tensor>::unbox(context, rest[i]));
    equation.inputs.push_back(subscripts_at(i + 1));
  }
  if (rest.size() % 2 == 0) equation.output = subscripts_at(rest.size() - 1);
  return evaluate(context, equation, tensors, std::nullopt);
}

Tensor tensordot(Context& context, const Tensor& self, const Tensor& other, const Dims& self_dims,
                 const Dims& other_dims) {
  LITEVM_CHECK(self_dims.size() == other_dims.size(),
               "both dimension lists should have the same length, got {} and {}", self_dims,
               other_dims);
  check_same_dtype(self, other);
  LITEVM_CHECK_AS(Index, self_dims.empty() || (self.rank() > 0 && other.rank() > 0),
                  "a 0-d tensor has no dimension to contract");
  const Dims rows = other_axes(self, self_dims);
  const Dims columns = other_axes(other, other_dims);
  Tensor left = self;
  Tensor right = other;
  Dims left_summed;
  Dims right_summed;
  for (size_t i = 0; i < self_dims.size(); ++i) {
    const auto a = static_cast<int64_t>(wrap_dim(self_dims[i], self.rank()));
    const auto b = static_cast<int64_t>(wrap_dim(other_dims[i], other.rank()));
    left_summed.push_back(a);
    right_summed.push_back(b);
    if (self.size(a) == other.size(b)) continue;
    LITEVM_CHECK(self.size(a) == 1 || other.size(b) == 1,
                 "contracted dimensions need to match, but first has size {} in dim {} and second "
                 "has size {} in dim {}",
                 self.size(a), a, other.size(b), b);
    Tensor& longer = self.size(a) == 1 ? right : left;
    longer =
        cast(context, sum_over(context, longer, {self.size(a) == 1 ? b : a}, true), self.dtype());
  }
  const Tensor product = nn::matmul(context, as_matrices(context, left, {}, rows, left_summed),
                                    as_matrices(context, right, {}, right_summed, columns));
  return reshape(context, product, joined(sizes_of(self, rows), sizes_of(other, columns)));
}

Tensor inner(Context& context, const Tensor& self, const Tensor& other) {
  if (self.rank() == 0 || other.rank() == 0) return elementwise::mul(context, self, other);
  LITEVM_CHECK(self.shape().back() == other.shape().back(),
               "the last dimension must match on both input tensors, but got shapes {} and {}",
               self.shape(), other.shape());
  return tensordot(context, self, other, {-1}, {-1});
}

// The product of three tensors, each given dimensions of size 1 at its `expand`, summed over
// `dims`.
Tensor trilinear(Context& context, const Tensor& i1, const Tensor& i2, const Tensor& i3,
                 const Dims& expand1, const Dims& expand2, const Dims& expand3, const Dims& dims,
                 int64_t /*unroll_dim*/) {
  const size_t rank = i1.rank() + expand1.size();
  LITEVM_CHECK(rank > 0 && rank <= kMaxRank && i2.rank() + expand2.size() == rank &&
                   i3.rank() + expand3.size() == rank,
               "expected operands that expand to one number of dimensions, got {}, {} and {}",
               i1.shape(), i2.shape(), i3.shape());
  std::deque<Tensor> operands;
  const auto add = [&](Tensor operand, const Dims& added) {
    const std::bitset<kMaxRank> is_added = axis_set(added, rank);
    for (const int64_t axis : count_from(0, rank)) {
      if (is_added[axis]) operand = unsqueeze(operand, axis);
    }
    operands.push_back(with_axes_last(operand, dims));
  };
  add(i1, expand1);
  add(i2, expand2);
  add(i3, expand3);
  return contiguous(context,
                    contract(context, std::move(operands), rank - dims.size(), std::nullopt));
}

constexpr std::array kRows{
    op<einsum>("aten::einsum(str equation, Tensor[] tensors, *, int[]? path=None) -> Tensor")
        .with(Trait::MayReturnInput),
    op<einsum_of_lists>("aten::einsum.sublist(Tensor a, ...) -> Tensor")
        .with(Trait::MayReturnInput),
    exact(op<tensordot>(
        "aten::tensordot(Tensor self, Tensor other, int[] dims_self, int[] dims_other) -> Tensor")),
    op<inner>("aten::inner(Tensor self, Tensor other) -> Tensor").out("out"),
    op<trilinear>("aten::_trilinear(Tensor i1, Tensor i2, Tensor i3, int[] expand1, int[] expand2, "
                  "int[] expand3, int[] sumdim, int unroll_dim=1) -> Tensor")
        .out("out"),
};

}  // namespace
}  // namespace litevm::linalg

namespace litevm {

extern constinit const OpTable einsum_operators = selected<linalg::kRows>();

}  // namespace litevm
