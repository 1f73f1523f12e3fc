#include "ops/creation/ranges.h"

#include "core/copy.h"
#include "core/wrapping.h"
#include "ops/builtins/sequence.h"
#include "ops/tensor/views.h"

namespace litevm {
namespace {

using namespace creation;
using Complex = std::complex<double>;

// The tensor of element(0), element(1) and so on, converted to `dtype`.
template <class Element>
Tensor tabulate(const Context& context, DType dtype, int64_t count, Element element) {
  using T = decltype(element(0));
  constexpr int64_t kChunk = 256;
  Tensor result = allocate(context, {count}, dtype);
  const ConvertRun store = converter(dtype, dtype_of<T>());
  const auto size = static_cast<int64_t>(element_size(dtype));
  context.parallel_ranges(count, 32768, [&](int64_t begin, int64_t end) {
    std::array<T, kChunk> chunk;
    for (int64_t at = begin; at < end; at += kChunk) {
      const int64_t length = std::min(kChunk, end - at);
      for (int64_t i = 0; i < length; ++i) chunk[i] = element(at + i);
      store(static_cast<std::byte*>(result.raw_data()) + at * size, size,
            reinterpret_cast<const std::byte*>(chunk.data()), sizeof(T), length);
    }
  });
  return result;
}

template <class T>
T checked(const Scalar& number) {
  check_fits(number, dtype_of<T>());
  return number.to<T>();
}

// Exact, where a double would lose the low bits.
double count_whole_steps(int64_t start, int64_t end, int64_t step) {
  LITEVM_CHECK_AS(Value, step != 0, "step must be nonzero");
  return static_cast<double>(builtins::range_length(start, end, step));
}

void check_direction(double first, double last, double stride) {
  LITEVM_CHECK(stride > 0 || stride < 0, "step must be nonzero");
  LITEVM_CHECK(std::isfinite(first) && std::isfinite(last), "unsupported range: {} -> {}", first,
               last);
  LITEVM_CHECK(stride > 0 ? last >= first : last <= first,
               "upper bound and lower bound inconsistent with step sign");
}

Tensor progression(const Context& context, DType dtype, const Scalar& start, const Scalar& step,
                   int64_t count) {
  if (is_floating(dtype)) {
    return tabulate(context, dtype, count,
                    [from = start.to<double>(), by = step.to<double>()](int64_t i) {
                      return from + by * static_cast<double>(i);
                    });
  }
  return tabulate(context, dtype, count,
                  [from = checked<int64_t>(start), by = checked<int64_t>(step)](int64_t i) {
                    return wrapping_add(from, wrapping_mul(by, i));
                  });
}

Tensor arange(Context& context, MaybeDType asked, Scalar start, Scalar end, Scalar step) {
  const auto is_whole = [](const Scalar& number) { return can_cast(number.dtype(), DType::Int64); };
  const DType dtype = asked.value_or(
      is_whole(start) && is_whole(end) && is_whole(step) ? DType::Int64 : DType::Float32);
  LITEVM_CHECK(is_integer(dtype) || is_floating(dtype), "not implemented for {} tensors", dtype);
  const auto first = checked<double>(start);
  const auto last = checked<double>(end);
  const auto stride = checked<double>(step);
  check_direction(first, last, stride);

  const double size = dtype == DType::Int64
                          ? count_whole_steps(checked<int64_t>(start), checked<int64_t>(end),
                                              checked<int64_t>(step))
                          : std::ceil((last - first) / stride);
  LITEVM_CHECK(size < 0x1p63, "invalid size, possible overflow?");
  return progression(context, dtype, start, step, static_cast<int64_t>(size));
}

Tensor arange_from(Context& context, MaybeDType dtype, Scalar start, Scalar end) {
  return arange(context, dtype, start, end, 1);
}

Tensor arange_to(Context& context, MaybeDType dtype, Scalar end) {
  return arange(context, dtype, 0, end, 1);
}

// Unlike arange, it includes its end.
Tensor range(Context& context, MaybeDType asked, Scalar start, Scalar end, Scalar step) {
  const DType dtype = asked.value_or(DType::Float32);
  LITEVM_CHECK(is_integer(dtype) || is_floating(dtype), "not implemented for {} tensors", dtype);
  const auto converted = [&](const Scalar& number) {
    return is_integer(dtype) ? static_cast<double>(checked<int64_t>(number))
                             : checked<double>(number);
  };
  const double first = converted(start);
  const double stride = converted(step);
  check_direction(first, converted(end), stride);
  const double size = (converted(end) - first) / stride + 1;
  LITEVM_CHECK(size < 0x1p63, "invalid size, possible overflow?");
  return progression(context, dtype, start, step, static_cast<int64_t>(size));
}

Tensor range_by_one(Context& context, MaybeDType dtype, Scalar start, Scalar end) {
  return range(context, dtype, start, end, 1);
}

Tensor positions_along(Context& context, Activation like, int64_t dim) {
  return arange_to(context, DType::Int64, like->size(existing_axis(like.tensor, dim)));
}

// Each half is measured from its own end, so that both ends are exact.
template <class T>
Tensor interpolate(const Context& context, DType dtype, T start, T end, int64_t steps,
                   std::optional<double> base) {
  const T step = (end - start) / static_cast<double>(std::max<int64_t>(steps - 1, 1));
  return tabulate(context, dtype, steps, [&](int64_t i) -> T {
    T value = start;
    if (i > 0)
      value = i < steps / 2 ? start + step * static_cast<double>(i)
                            : end - step * static_cast<double>(steps - 1 - i);
    return base ? std::pow(T{*base}, value) : value;
  });
}

Tensor spaced(const Context& context, MaybeDType asked, const Scalar& start, const Scalar& end,
              int64_t steps, std::optional<double> base) {
  LITEVM_CHECK(steps >= 0, "number of steps must be non-negative, got {}", steps);
  const bool has_complex_end = is_complex(start.dtype()) || is_complex(end.dtype());
  const DType dtype = asked.value_or(has_complex_end ? DType::Complex64 : DType::Float32);
  LITEVM_CHECK(!has_complex_end || is_complex(dtype), "complex ends need a complex dtype, got {}",
               dtype);
  LITEVM_CHECK(dtype != DType::Bool || steps < 2, "not implemented for {} tensors", dtype);
  // With several steps, PyTorch first converts the ends to the dtype.
  const auto converted = [&](const Scalar& number) {
    if (steps < 2) return number;
    check_fits(number, dtype);
    return item(scalar_tensor(context, number, dtype));
  };
  const Scalar first = converted(start);
  const Scalar last = converted(end);
  if (is_complex(dtype))
    return interpolate(context, dtype, first.to<Complex>(), last.to<Complex>(), steps, base);
  return interpolate(context, dtype, first.to<double>(), last.to<double>(), steps, base);
}

Scalar end_of(const Scalar& number) {
  return number;
}

Scalar end_of(const Tensor& tensor) {
  LITEVM_CHECK(tensor.rank() == 0, "start and end must be 0-dimensional tensors, got shape {}",
               tensor.shape());
  return item(tensor);
}

template <class Start, class End>
Tensor linear(Context& context, MaybeDType dtype, Start start, End end, int64_t steps) {
  return linspace(context, dtype, end_of(start), end_of(end), steps);
}

template <class Start, class End>
Tensor logarithmic(Context& context, MaybeDType dtype, Start start, End end, int64_t steps,
                   double base) {
  return logspace(context, dtype, end_of(start), end_of(end), steps, base);
}

template <class Start, class End, Literal Overload, Literal OutOverload, Literal Ends>
constexpr auto spaces =
    join(factory<linear<Start, End>, kSchema<"aten::linspace", Overload>,
                 kSchema<"aten::linspace", OutOverload>, kSchema<Ends, ", int steps, *">>,
         factory<logarithmic<Start, End>, kSchema<"aten::logspace", Overload>,
                 kSchema<"aten::logspace", OutOverload>,
                 kSchema<Ends, ", int steps, float base=10., *">>);

constexpr auto kRows = join(
    factory<arange_to, "aten::arange", "aten::arange.out", "Scalar end, *">,
    std::array{fresh_form<arange_from, "aten::arange.start", "Scalar start, Scalar end, *">},
    factory<arange, "aten::arange.start_step", "aten::arange.start_out",
            "Scalar start, Scalar end, Scalar step=1, *">,
    factory<range_by_one, "aten::range", "aten::range.out_", "Scalar start, Scalar end, *">,
    factory<range, "aten::range.step", "aten::range.out",
            "Scalar start, Scalar end, Scalar step=1, *">,
    std::array{op<positions_along>("aten::_dim_arange(Tensor like, int dim) -> Tensor")},
    spaces<Scalar, Scalar, "", ".out", "Scalar start, Scalar end">,
    spaces<Scalar, Tensor, ".Scalar_Tensor", ".Scalar_Tensor_out", "Scalar start, Tensor end">,
    spaces<Tensor, Scalar, ".Tensor_Scalar", ".Tensor_Scalar_out", "Tensor start, Scalar end">,
    spaces<Tensor, Tensor, ".Tensor_Tensor", ".Tensor_Tensor_out", "Tensor start, Tensor end">);

}  // namespace

Tensor creation::linspace(Context& context, MaybeDType dtype, Scalar start, Scalar end,
                          int64_t steps) {
  return spaced(context, dtype, start, end, steps, std::nullopt);
}

Tensor creation::logspace(Context& context, MaybeDType dtype, Scalar start, Scalar end,
                          int64_t steps, double base) {
  return spaced(context, dtype, start, end, steps, base);
}

extern constinit const OpTable range_tensor_operators = selected<kRows>();

}  // namespace litevm
