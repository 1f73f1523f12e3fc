// Differences, derivatives and integrals of sampled functions.

#include "core/copy.h"
#include "core/wrapping.h"
#include "ops/elementwise/arithmetic.h"
#include "ops/elementwise/division.h"
#include "ops/elementwise/driver.h"
#include "ops/reduction/totals.h"
#include "ops/tensor/join.h"
#include "ops/tensor/reshape.h"
#include "ops/tensor/slices.h"
#include "ops/tensor/views.h"

namespace litevm {
namespace {

using namespace reduction;
using elementwise::add;
using elementwise::mul;
using elementwise::Operand;
using elementwise::true_divide;

// Between bools, that is whether they differ.
constexpr auto kDifference = elementwise::make_kernel<elementwise::Domain::All>(
    [](auto a, auto b) { return wrapping_sub(a, b); }, {.accepts_bool = true});

Tensor subtract(const Context& context, const Tensor& a, const Tensor& b) {
  return elementwise::apply(context, kDifference, {a, b});
}

Tensor all_but_first(const Tensor& self, int64_t dim, int64_t count = 1) {
  return slice(self, dim, count, std::nullopt, 1);
}

Tensor all_but_last(const Tensor& self, int64_t dim, int64_t count = 1) {
  return slice(self, dim, 0, -count, 1);
}

Tensor steps_of(const Context& context, const Tensor& self, int64_t dim) {
  return subtract(context, all_but_first(self, dim), all_but_last(self, dim));
}

// A vector as a view that broadcasts along `axis` of `tensor`.
Tensor along_axis(Context& context, const Tensor& vector, const Tensor& tensor, size_t axis) {
  LITEVM_CHECK(vector.rank() == 1 && vector.size(0) == tensor.size(axis),
               "expected a vector of one coordinate for each of the {} samples, got shape {}",
               tensor.size(axis), vector.shape());
  Dims shape(tensor.rank(), 1);
  shape[axis] = vector.size(0);
  return reshape(context, vector, shape);
}

Tensor diff(Context& context, const Tensor& self, int64_t n, int64_t dim,
            const std::optional<Tensor>& prepend, const std::optional<Tensor>& append) {
  LITEVM_CHECK(self.rank() > 0, "diff expects input to be at least one-dimensional");
  LITEVM_CHECK(n >= 0, "order must be non-negative but got {}", n);
  const size_t axis = wrap_dim(dim, self.rank());
  for (const std::optional<Tensor>* end : {&prepend, &append}) {
    if (!*end) continue;
    LITEVM_CHECK((*end)->rank() == self.rank() &&
                     without((*end)->shape(), axis) == without(self.shape(), axis),
                 "the shape {} to prepend or append must match {} except along dimension {}",
                 (*end)->shape(), self.shape(), axis);
  }
  if (n == 0) return clone(context, self);
  Tensor result = self;
  if (prepend) result = cat(context, {*prepend, result}, dim);
  if (append) result = cat(context, {result, *append}, dim);
  const int64_t rounds = std::min(n, result.size(axis));
  if (result.numel() == 0) return clone(context, all_but_first(result, dim, rounds));
  for (int64_t round = 0; round < rounds; ++round) {
    context.check_deadline();
    result = steps_of(context, result, dim);
  }
  return result;
}

enum class Integral : uint8_t { Total, Running };

// `widths` broadcasts to the intervals between the samples.
Tensor integrate(Context& context, const Tensor& y, Operand widths, int64_t dim, Integral kind) {
  const Tensor doubled =
      mul(context, add(context, all_but_last(y, dim), all_but_first(y, dim)), widths);
  return true_divide(context,
                     kind == Integral::Total ? sum(context, doubled, Axes::of(doubled, dim, false))
                                             : cumulative_sum(context, doubled, dim),
                     Scalar(2.0));
}

// The integral over no samples, if there are none.
std::optional<Tensor> check_samples(const Context& context, const Tensor& y, int64_t dim,
                                    Integral kind) {
  if (y.size(existing_axis(y, dim)) == 0 && kind == Integral::Total)
    return cast(context, sum(context, y, Axes::of(y, dim, false)), y.dtype());
  LITEVM_CHECK(y.dtype() != DType::Bool,
               "received a bool input for `y`, but bool is not supported");
  return std::nullopt;
}

template <Integral Kind>
Tensor over_points(Context& context, const Tensor& y, Tensor x, int64_t dim) {
  if (const auto nothing = check_samples(context, y, dim, Kind)) return *nothing;
  LITEVM_CHECK(x.dtype() != DType::Bool,
               "received a bool input for `x`, but bool is not supported");
  const size_t axis = wrap_dim(dim, y.rank());
  if (x.rank() == 1) x = along_axis(context, x, y, axis);
  while (x.rank() < y.rank()) x = unsqueeze(x, 0);
  const auto index = static_cast<int64_t>(axis);
  return integrate(context, y, steps_of(context, x, index), index, Kind);
}

template <Integral Kind, class Number>
Tensor over_steps(Context& context, const Tensor& y, Number dx, int64_t dim) {
  if (const auto nothing = check_samples(context, y, dim, Kind)) return *nothing;
  const Scalar step = dx;
  LITEVM_CHECK(is_integer(step.dtype()) || is_floating(step.dtype()),
               "dx must be a real number, got {}", step.value());
  const Scalar width = step.to<double>();
  if (Kind == Integral::Running) return integrate(context, y, width, dim, Kind);
  // Every sample counts fully, but for those at the ends.
  const Tensor excess =
      mul(context, add(context, select(y, dim, 0), select(y, dim, -1)), Scalar(0.5));
  return mul(context, subtract(context, sum(context, y, Axes::of(y, dim, false)), excess), width);
}

Tensor weighted_sum(const Context& context, const Tensor& samples, int64_t dim, int64_t start,
                    int64_t length, const std::array<Tensor, 3>& weights) {
  Tensor total = mul(context, weights[0], narrow(samples, dim, start, length));
  for (const int64_t i : {1, 2})
    total = add(context, total, mul(context, weights[i], narrow(samples, dim, start + i, length)));
  return total;
}

// The slope of the parabola through three samples that are `left` and `right` apart, at the first,
// the middle or the last of them, as a weight for each.
std::array<Tensor, 3> slope_weights(const Context& context, const Tensor& left, const Tensor& right,
                                    int at) {
  const Tensor both = add(context, left, right);
  const auto ratio = [&](const Tensor& top, int sign, const Tensor& a, const Tensor& b) {
    return mul(context, true_divide(context, top, mul(context, a, b)), Scalar(sign));
  };
  if (at == 0)
    return {ratio(add(context, left, both), -1, left, both), ratio(both, 1, left, right),
            ratio(left, -1, right, both)};
  if (at == 1)
    return {ratio(right, -1, left, both), ratio(subtract(context, right, left), 1, left, right),
            ratio(left, 1, right, both)};
  return {ratio(right, 1, left, both), ratio(both, -1, left, right),
          ratio(add(context, right, both), 1, right, both)};
}

Tensor derivative(Context& context, const Tensor& self, const Tensor& coordinates, int64_t dim,
                  int64_t edge_order) {
  const size_t axis = wrap_dim(dim, self.rank());
  const int64_t count = self.size(axis);
  const Tensor steps = steps_of(context, along_axis(context, coordinates, self, axis), dim);
  const auto parabola = [&](int64_t start, int64_t length, int at) {
    return weighted_sum(context, self, dim, start, length,
                        slope_weights(context, narrow(steps, dim, start, length),
                                      narrow(steps, dim, start + 1, length), at));
  };
  const auto chord = [&](int64_t start) {
    return true_divide(context, steps_of(context, narrow(self, dim, start, 2), dim),
                       narrow(steps, dim, start, 1));
  };
  return cat(context,
             {edge_order == 1 ? chord(0) : parabola(0, 1, 0), parabola(0, count - 2, 1),
              edge_order == 1 ? chord(count - 2) : parabola(count - 3, 1, 2)},
             dim);
}

Tensor derivative(Context& context, const Tensor& self, const Scalar& step, int64_t dim,
                  int64_t edge_order) {
  const int64_t count = self.size(wrap_dim(dim, self.rank()));
  const auto edge = [&](int64_t start, std::array<double, 3> weights) {
    Tensor total = mul(context, narrow(self, dim, start, 1), Scalar(weights[0]));
    for (const int64_t i : {1, 2})
      total =
          add(context, total, mul(context, narrow(self, dim, start + i, 1), Scalar(weights[i])));
    return total;
  };
  const Tensor first =
      edge_order == 1 ? steps_of(context, narrow(self, dim, 0, 2), dim) : edge(0, {-1.5, 2, -0.5});
  const Tensor last = edge_order == 1 ? steps_of(context, narrow(self, dim, count - 2, 2), dim)
                                      : edge(count - 3, {0.5, -2, 1.5});
  const Tensor middle = true_divide(
      context, subtract(context, all_but_first(self, dim, 2), all_but_last(self, dim, 2)),
      Scalar(2));
  return true_divide(context, cat(context, {first, middle, last}, dim), step);
}

template <class Spacing>
std::vector<Tensor> gradient(Context& context, const Tensor& self,
                             const std::vector<Spacing>& spacing, const Dims& dims,
                             int64_t edge_order) {
  LITEVM_CHECK(self.dtype() != DType::UInt8 && self.dtype() != DType::Bool,
               "does not support {} input", self.dtype());
  LITEVM_CHECK(spacing.size() == dims.size(),
               "expected a spacing for each of {} dimensions, but got {}", dims.size(),
               spacing.size());
  LITEVM_CHECK(edge_order == 1 || edge_order == 2,
               "only supports edge_order=1 and edge_order=2, got {}", edge_order);
  if (!dims.empty()) existing_axis(self, dims[0]);
  axis_set(dims, self.rank());
  std::vector<Tensor> results;
  for (size_t i = 0; i < dims.size(); ++i) {
    LITEVM_CHECK(self.size(wrap_dim(dims[i], self.rank())) > edge_order,
                 "expected each dimension size to be at least edge_order+1, got shape {}",
                 self.shape());
    results.push_back(derivative(context, self, spacing[i], dims[i], edge_order));
  }
  return results;
}

Dims one_or_all(const Tensor& self, std::optional<int64_t> dim) {
  if (dim) return {*dim};
  Dims dims;
  while (dims.size() < self.rank()) dims.push_back(std::ssize(dims));
  return dims;
}

template <class Spacing>
std::vector<Tensor> gradient_along(Context& context, const Tensor& self,
                                   const std::vector<Spacing>& spacing, std::optional<int64_t> dim,
                                   int64_t edge_order) {
  return gradient(context, self, spacing, one_or_all(self, dim), edge_order);
}

std::vector<Tensor> even_gradient(Context& context, const Tensor& self, const Scalar& step,
                                  const Dims& dims, int64_t edge_order) {
  return gradient(context, self, std::vector(dims.size(), step), dims, edge_order);
}

std::vector<Tensor> even_gradient_along(Context& context, const Tensor& self,
                                        std::optional<Scalar> step, std::optional<int64_t> dim,
                                        int64_t edge_order) {
  return even_gradient(context, self, step.value_or(1.0), one_or_all(self, dim), edge_order);
}

std::vector<Tensor> unit_gradient(Context& context, const Tensor& self, const Dims& dims,
                                  int64_t edge_order) {
  return even_gradient(context, self, 1.0, dims, edge_order);
}

constexpr std::array kRows{
    op<diff>("aten::diff(Tensor self, int n=1, int dim=-1, Tensor? prepend=None, Tensor? "
             "append=None) -> Tensor")
        .out("out"),
    op<over_points<Integral::Total>>(
        "aten::trapezoid.x(Tensor y, Tensor x, *, int dim=-1) -> Tensor"),
    op<over_points<Integral::Total>>("aten::trapz.x(Tensor y, Tensor x, *, int dim=-1) -> Tensor"),
    op<over_points<Integral::Running>>(
        "aten::cumulative_trapezoid.x(Tensor y, Tensor x, *, int dim=-1) -> Tensor"),
    op<over_steps<Integral::Total, Scalar>>(
        "aten::trapezoid.dx(Tensor y, *, Scalar dx=1, int dim=-1) -> Tensor"),
    op<over_steps<Integral::Total, double>>(
        "aten::trapz.dx(Tensor y, *, float dx=1., int dim=-1) -> Tensor"),
    op<over_steps<Integral::Running, Scalar>>(
        "aten::cumulative_trapezoid.dx(Tensor y, *, Scalar dx=1, int dim=-1) -> Tensor"),
    op<unit_gradient>(
        "aten::gradient.array(Tensor self, *, int[] dim, int edge_order=1) -> Tensor[]"),
    op<even_gradient>("aten::gradient.scalararray(Tensor self, *, Scalar spacing, int[] dim, int "
                      "edge_order=1) -> Tensor[]"),
    op<even_gradient_along>("aten::gradient.scalarint(Tensor self, *, Scalar? spacing=None, int? "
                            "dim=None, int edge_order=1) -> Tensor[]"),
    op<gradient<Scalar>>("aten::gradient.scalarrayarray(Tensor self, *, Scalar[] spacing, int[] "
                         "dim, int edge_order=1) -> Tensor[]"),
    op<gradient_along<Scalar>>("aten::gradient.scalarrayint(Tensor self, *, Scalar[] spacing, int? "
                               "dim=None, int edge_order=1) -> Tensor[]"),
    op<gradient<Tensor>>("aten::gradient.tensorarray(Tensor self, *, Tensor[] spacing, int[] dim, "
                         "int edge_order=1) -> Tensor[]"),
    op<gradient_along<Tensor>>("aten::gradient.tensorarrayint(Tensor self, *, Tensor[] spacing, "
                               "int? dim=None, int edge_order=1) -> Tensor[]"),
};

}  // namespace

extern constinit const OpTable calculus_operators = selected<kRows>();

}  // namespace litevm
