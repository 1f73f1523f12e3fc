// True division, and division that rounds its quotient.

#include "core/wrapping.h"
#include "ops/elementwise/rows.h"

namespace litevm {
namespace {

using namespace elementwise;

int64_t truncated_quotient(int64_t a, int64_t b) {
  LITEVM_CHECK(b != 0, "ZeroDivisionError");
  return b == -1 ? wrapping_neg(a) : a / b;
}

template <std::floating_point T>
T truncated_quotient(T a, T b) {
  return std::trunc(a / b);
}

int64_t floored_quotient(int64_t a, int64_t b) {
  const int64_t quotient = truncated_quotient(a, b);
  return (a < 0) != (b < 0) && wrapping_mul(quotient, b) != a ? quotient - 1 : quotient;
}

// Python's `//`. floor(a / b) would be wrong where the quotient rounds up to a whole number.
template <std::floating_point T>
T floored_quotient(T a, T b) {
  if (b == 0) return a / b;
  const T remainder = std::fmod(a, b);
  T quotient = (a - remainder) / b;
  if (remainder != 0 && (remainder < 0) != (b < 0)) quotient -= 1;
  if (quotient == 0) return std::copysign(T{0}, a / b);
  const T whole = std::floor(quotient);
  return quotient - whole > T{0.5} ? whole + 1 : whole;
}

constexpr Kernel kDiv = make_kernel<Domain::FloatsAndComplex>(
    [](auto a, auto b) { return a / b; },
    {.promotes_integers = true, .keeps_numbers_precise = true, .simd = kernels::div_loop});

constexpr Kernel kDivTrunc = make_kernel<Domain::Reals>(
    [](auto a, auto b) { return truncated_quotient(a, b); }, {.keeps_numbers_precise = true});

constexpr Kernel kDivFloor = make_kernel<Domain::Reals>(
    [](auto a, auto b) { return floored_quotient(a, b); }, {.keeps_numbers_precise = true});

const Kernel& kernel_for(const std::optional<std::string>& rounding_mode) {
  if (!rounding_mode) return kDiv;
  if (*rounding_mode == "trunc") return kDivTrunc;
  LITEVM_CHECK(*rounding_mode == "floor",
               "div expected rounding_mode to be one of None, 'trunc', or 'floor' but found {}",
               Value(*rounding_mode));
  return kDivFloor;
}

template <class Other>
Tensor div_rounded(Context& context, Activation self, Other other,
                   const std::optional<std::string>& rounding_mode) {
  return apply(context, kernel_for(rounding_mode), {self, other});
}

constexpr std::array kRounded{
    op<div_rounded<Activation>>(
        "aten::div.Tensor_mode(Tensor self, Tensor other, *, str? rounding_mode) -> Tensor")
        .in_place()
        .out("out_mode"),
    op<div_rounded<Scalar>>(
        "aten::div.Scalar_mode(Tensor self, Scalar other, *, str? rounding_mode) -> Tensor")
        .in_place()
        .out("Scalar_mode_out"),
};

constexpr auto kRows = join(binary<"aten::div", kDiv>, kRounded);

}  // namespace

extern constinit const OpTable division_operators{kRows};

}  // namespace litevm
