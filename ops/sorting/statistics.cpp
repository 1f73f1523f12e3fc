// Elements chosen by their rank: medians, modes, quantiles and running extremes.

#include <algorithm>

#include "core/copy.h"
#include "core/op_table.h"
#include "ops/sorting/ranked.h"
#include "ops/tensor/reorder.h"
#include "ops/tensor/reshape.h"

namespace litevm {
namespace {

using namespace sorting;
using Line = std::span<Ranked>;

enum class Nans : uint8_t { Propagate, Ignore };

// An integer may have the key of a NaN.
struct IsNan {
  explicit IsNan(const Tensor& tensor) : is_possible(is_floating(tensor.dtype())) {}
  bool operator()(const Ranked& entry) const { return is_possible && entry.key == kNanKey; }

  bool is_possible;
};

// One element of each line.
ValuesAndIndices choose(Context& context, const Tensor& self, int64_t dim, bool keepdim,
                        FunctionRef<Ranked(Line)> pick) {
  const size_t axis = wrap_dim(dim, self.rank());
  Dims shape(self.shape());
  if (!shape.empty()) {
    LITEVM_CHECK_AS(Index, shape[axis] > 0, "Expected reduction dim {} to have non-zero size.",
                    axis);
    shape[axis] = 1;
  }
  const auto [values, indices] =
      arrange_lines(context, self, axis, context.empty(shape, self.dtype()),
                    [&](Line line) { line[0] = pick(line); });
  if (keepdim) return {values, indices};
  return {squeeze_dim(values, dim), squeeze_dim(indices, dim)};
}

void check_not_bool(const Tensor& self) {
  LITEVM_CHECK(self.dtype() != DType::Bool, "not implemented for bool tensors");
}

// The lower of two middle elements.
ValuesAndIndices middles(Context& context, const Tensor& self, int64_t dim, bool keepdim,
                         Nans how) {
  check_not_bool(self);
  const IsNan is_nan(self);
  return choose(context, self, dim, keepdim, [&](Line line) {
    const int64_t nans = std::count_if(line.begin(), line.end(), is_nan);
    if (nans > 0 && how == Nans::Propagate) return *std::find_if(line.begin(), line.end(), is_nan);
    const auto middle = line.begin() + (std::ssize(line) - nans - 1) / 2;
    std::nth_element(line.begin(), middle, line.end(), [&](const Ranked& a, const Ranked& b) {
      return a.key == b.key ? a.index < b.index && !is_nan(a) : a.key < b.key;
    });
    return *middle;
  });
}

template <Nans How>
ValuesAndIndices median_along(Context& context, const Tensor& self, int64_t dim, bool keepdim) {
  return middles(context, self, dim, keepdim, How);
}

template <Nans How>
Tensor median(Context& context, const Tensor& self) {
  if (self.numel() == 0)
    return scalar_tensor(context, std::numeric_limits<double>::quiet_NaN(), self.dtype());
  return std::get<0>(median_along<How>(context, reshape(context, self, {self.numel()}), 0, false));
}

// Hoare's selection around a median of three. It settles ties as PyTorch does, which
// std::nth_element would not.
Ranked select_rank(const Context& context, Line line, int64_t rank) {
  const auto order = [&](int64_t a, int64_t b) {
    if (line[a].key > line[b].key) std::swap(line[a], line[b]);
  };
  int64_t low = 0;
  int64_t high = std::ssize(line) - 1;
  while (high - low > 1) {
    context.check_deadline();
    std::swap(line[(low + high) / 2], line[low + 1]);
    order(low + 1, high);
    order(low, high);
    order(low + 1, low);
    const int64_t pivot = line[low].key;
    int64_t left = low + 1;
    int64_t right = high;
    for (;;) {
      for (++left; line[left].key < pivot;) ++left;
      for (--right; line[right].key > pivot;) --right;
      if (right < left) break;
      std::swap(line[left], line[right]);
    }
    std::swap(line[low], line[right]);
    if (right <= rank) low = left;
    if (right >= rank) high = right - 1;
  }
  if (high - low == 1) order(low, high);
  return line[rank];
}

ValuesAndIndices kthvalue(Context& context, const Tensor& self, int64_t k, int64_t dim,
                          bool keepdim) {
  check_not_bool(self);
  const int64_t length = at_least_1d(self).size(wrap_dim(dim, self.rank()));
  LITEVM_CHECK(length == 0 || (k >= 1 && k <= length),
               "selected number k out of range for dimension {}: {} of {} elements", dim, k,
               length);
  return choose(context, self, dim, keepdim,
                [&](Line line) { return select_rank(context, line, k - 1); });
}

// The smallest of the commonest elements.
ValuesAndIndices mode(Context& context, const Tensor& self, int64_t dim, bool keepdim) {
  const IsNan is_nan(self);
  return choose(context, self, dim, keepdim, [&](Line line) {
    std::sort(line.begin(), line.end(),
              [](const Ranked& a, const Ranked& b) { return a.key < b.key; });
    Ranked best = line[0];
    for (size_t i = 1, run = 1, longest = 1; i < line.size(); ++i) {
      run = line[i].key == line[i - 1].key && !is_nan(line[i]) ? run + 1 : 1;
      if (run <= longest) continue;
      longest = run;
      best = line[i];
    }
    return best;
  });
}

// One dense [length][inner]. A NaN beats any number, and the last of equals wins.
template <bool IsMax, class T>
void scan_extremes(const T* input, int64_t length, int64_t inner, T* values, int64_t* indices) {
  std::copy_n(input, inner, values);
  std::fill_n(indices, inner, 0);
  for (int64_t row = 1, at = inner; row < length; ++row) {
    for (; at < (row + 1) * inner; ++at) {
      const T best = values[at - inner];
      const bool wins = std::isnan(input[at]) || (IsMax ? input[at] >= best : input[at] <= best);
      values[at] = wins ? input[at] : best;
      indices[at] = wins ? row : indices[at - inner];
    }
  }
}

template <bool IsMax>
ValuesAndIndices running_extreme(Context& context, const Tensor& self, int64_t dim) {
  constexpr int64_t kGrain = 16384;
  const size_t axis = wrap_dim(dim, self.rank());
  check_ordered(self);
  const DType dtype = is_floating(self.dtype()) ? arithmetic_dtype(self.dtype()) : DType::Int64;
  const Tensor input = contiguous(context, self, dtype);
  const Tensor values = context.empty(self.shape(), dtype);
  const Tensor indices = context.empty(self.shape(), DType::Int64);
  if (self.numel() == 0) return {cast(context, values, self.dtype()), indices};
  const int64_t length = self.rank() == 0 ? 1 : self.size(axis);
  const int64_t inner = self.rank() == 0 ? 1 : values.stride(axis);
  const int64_t block = length * inner;
  dispatch(Elements<float, double, int64_t>(), dtype, [&]<class T>() {
    context.parallel_ranges(self.numel() / block, kGrain / block, [&](int64_t begin, int64_t end) {
      for (int64_t at = begin * block; at < end * block; at += block) {
        scan_extremes<IsMax>(input.data<T>() + at, length, inner, values.data<T>() + at,
                             indices.data<int64_t>() + at);
      }
    });
  });
  return {cast(context, values, self.dtype()), indices};
}

enum class Interpolation : uint8_t { Linear, Lower, Higher, Midpoint, Nearest };

Interpolation interpolation_named(const std::string& name) {
  constexpr std::array<std::string_view, 5> kNames{"linear", "lower", "higher", "midpoint",
                                                   "nearest"};
  const auto found = std::find(kNames.begin(), kNames.end(), name);
  LITEVM_CHECK(
      found != kNames.end(),
      "interpolation must be one of linear, lower, higher, midpoint or nearest, but got {}",
      Value(name));
  return static_cast<Interpolation>(found - kNames.begin());
}

// The rank is worked out in the tensor's own precision, which decides how it rounds.
template <class T>
T quantile_of(std::span<const double> sorted, T q, Interpolation how) {
  const T rank = q * static_cast<T>(sorted.size() - 1);
  const auto at = [&](T position) {
    return static_cast<T>(sorted[std::min(static_cast<size_t>(position), sorted.size() - 1)]);
  };
  const T below = at(std::floor(rank));
  const T above = at(std::ceil(rank));
  if (how == Interpolation::Lower) return below;
  if (how == Interpolation::Higher) return above;
  if (how == Interpolation::Nearest) return at(std::nearbyint(rank));
  const T weight = how == Interpolation::Midpoint ? T{0.5} : rank - std::floor(rank);
  return weight < T{0.5} ? below + weight * (above - below)
                         : above - (above - below) * (1 - weight);
}

template <class T>
void fill_quantiles(const Context& context, const Tensor& lines, std::span<const T> fractions,
                    Interpolation how, Nans nans, T* results) {
  for (const T q : fractions)
    LITEVM_CHECK(q >= 0 && q <= 1, "q values must be in the range [0, 1], got {}", q);
  const int64_t length = lines.shape().back();
  const int64_t count = lines.numel() / length;
  for (int64_t line = 0; line < count; ++line) {
    context.check_deadline();
    double* const first = lines.data<double>() + line * length;
    double* const last =
        std::remove_if(first, first + length, [](double x) { return std::isnan(x); });
    const bool is_nan = nans == Nans::Ignore ? last == first : last != first + length;
    std::sort(first, last);
    for (int64_t i = 0; i < std::ssize(fractions); ++i) {
      results[line * std::ssize(fractions) + i] =
          is_nan ? std::numeric_limits<T>::quiet_NaN()
                 : quantile_of<T>({first, last}, fractions[i], how);
    }
  }
}

Tensor quantiles(Context& context, const Tensor& self, const Tensor& q, std::optional<int64_t> dim,
                 bool keepdim, Interpolation how, Nans nans) {
  LITEVM_CHECK(self.numel() > 0, "input tensor must be non-empty");
  LITEVM_CHECK(q.rank() <= 1, "q must be a scalar or 1D tensor, got shape {}", q.shape());
  LITEVM_CHECK(q.dtype() == self.dtype(), "q must have the dtype of the input, {}, got {}",
               self.dtype(), q.dtype());
  Dims shape;
  for (size_t axis = 0; axis < self.rank(); ++axis) {
    const bool is_reduced = !dim || axis == wrap_dim(*dim, self.rank());
    if (!is_reduced || keepdim) shape.push_back(is_reduced ? 1 : self.size(axis));
  }
  if (q.rank() > 0) shape.push_back(q.numel());
  const Tensor source =
      dim ? move_dim(at_least_1d(self), *dim, -1) : reshape(context, self, {self.numel()});
  const Tensor lines = context.empty(source.shape(), DType::Float64);
  copy_into(context, lines, source);
  const Tensor fractions = clone(context, q, MemoryFormat::Contiguous);
  Tensor result = context.empty(shape, self.dtype());
  dispatch(FloatElements(), self.dtype(), [&]<class T>() {
    fill_quantiles<T>(context, lines, {fractions.data<T>(), static_cast<size_t>(q.numel())}, how,
                      nans, result.data<T>());
  });
  return q.rank() > 0 ? move_dim(result, -1, 0) : result;
}

template <Nans How>
Tensor quantile(Context& context, const Tensor& self, const Tensor& q, std::optional<int64_t> dim,
                bool keepdim, const std::string& interpolation) {
  return quantiles(context, self, q, dim, keepdim, interpolation_named(interpolation), How);
}

template <Nans How>
Tensor one_quantile(Context& context, const Tensor& self, double q, std::optional<int64_t> dim,
                    bool keepdim, const std::string& interpolation) {
  LITEVM_CHECK(q >= 0 && q <= 1, "q must be in the range [0, 1] but got {}", q);
  return quantile<How>(context, self, scalar_tensor(context, q, self.dtype()), dim, keepdim,
                       interpolation);
}

constexpr std::array kRows{
    op<median<Nans::Propagate>>("aten::median(Tensor self) -> Tensor")
        .out("out")
        .with(Trait::ExactOut),
    op<median_along<Nans::Propagate>>("aten::median.dim(Tensor self, int dim, bool keepdim=False) "
                                      "-> (Tensor values, Tensor indices)")
        .out("dim_values")
        .with(Trait::ExactOut),
    op<quantile<Nans::Propagate>>("aten::quantile(Tensor self, Tensor q, int? dim=None, bool "
                                  "keepdim=False, *, str interpolation=\"linear\") -> Tensor")
        .out("out")
        .with(Trait::ExactOut),
    op<one_quantile<Nans::Propagate>>(
        "aten::quantile.scalar(Tensor self, float q, int? dim=None, bool keepdim=False, *, str "
        "interpolation=\"linear\") -> Tensor")
        .out("scalar_out")
        .with(Trait::ExactOut),
    op<median<Nans::Ignore>>("aten::nanmedian(Tensor self) -> Tensor")
        .out("out")
        .with(Trait::ExactOut),
    op<median_along<Nans::Ignore>>("aten::nanmedian.dim(Tensor self, int dim, bool keepdim=False) "
                                   "-> (Tensor values, Tensor indices)")
        .out("dim_values")
        .with(Trait::ExactOut),
    op<quantile<Nans::Ignore>>("aten::nanquantile(Tensor self, Tensor q, int? dim=None, bool "
                               "keepdim=False, *, str interpolation=\"linear\") -> Tensor")
        .out("out")
        .with(Trait::ExactOut),
    op<one_quantile<Nans::Ignore>>("aten::nanquantile.scalar(Tensor self, float q, int? dim=None, "
                                   "bool keepdim=False, *, str interpolation=\"linear\") -> Tensor")
        .out("scalar_out")
        .with(Trait::ExactOut),
    op<kthvalue>("aten::kthvalue(Tensor self, SymInt k, int dim=-1, bool keepdim=False) -> (Tensor "
                 "values, Tensor indices)")
        .out("values")
        .with(Trait::ExactOut),
    op<mode>("aten::mode(Tensor self, int dim=-1, bool keepdim=False) -> (Tensor values, Tensor "
             "indices)")
        .out("values")
        .with(Trait::ExactOut),
    op<running_extreme<true>>(
        "aten::cummax(Tensor self, int dim) -> (Tensor values, Tensor indices)")
        .out("out")
        .with(Trait::ExactOut),
    op<running_extreme<false>>(
        "aten::cummin(Tensor self, int dim) -> (Tensor values, Tensor indices)")
        .out("out")
        .with(Trait::ExactOut),
};

}  // namespace

extern constinit const OpTable order_statistic_operators = selected<kRows>();

}  // namespace litevm
