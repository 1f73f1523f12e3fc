#include "ops/elementwise/comparison.h"

#include "core/copy.h"
#include "ops/elementwise/rows.h"
#include "ops/elementwise/wide_kernel.h"

namespace litevm {
namespace {

using namespace elementwise;

constexpr Kernel kEq = make_kernel<Domain::All>([](auto a, auto b) { return a == b; },
                                                {.accepts_bool = true, .simd = kernels::eq_loop});
constexpr Kernel kNe = make_kernel<Domain::All>([](auto a, auto b) { return a != b; },
                                                {.accepts_bool = true, .simd = kernels::ne_loop});
constexpr Kernel kLt = make_kernel<Domain::Reals>([](auto a, auto b) { return a < b; },
                                                  {.accepts_bool = true, .simd = kernels::lt_loop});
constexpr Kernel kLe = make_kernel<Domain::Reals>([](auto a, auto b) { return a <= b; },
                                                  {.accepts_bool = true, .simd = kernels::le_loop});
constexpr Kernel kGt = make_kernel<Domain::Reals>([](auto a, auto b) { return a > b; },
                                                  {.accepts_bool = true, .simd = kernels::gt_loop});
constexpr Kernel kGe = make_kernel<Domain::Reals>([](auto a, auto b) { return a >= b; },
                                                  {.accepts_bool = true, .simd = kernels::ge_loop});

Tensor is_nan(Context& context, Activation self) {
  return apply(context, kNe, {self, self});
}

constexpr Kernel kIsFinite = make_kernel<Domain::All>(
    [](auto x) { return std::isfinite(std::real(x)) && std::isfinite(std::imag(x)); }, kWithBool);
constexpr Kernel kIsInf = make_kernel<Domain::All>(
    [](auto x) { return std::isinf(std::real(x)) || std::isinf(std::imag(x)); }, kWithBool);
constexpr Kernel kIsPosInf =
    make_wide_kernel<Domain::Reals>([](auto x) { return std::isinf(x) && x > 0; }, kWithBool);
constexpr Kernel kIsNegInf =
    make_wide_kernel<Domain::Reals>([](auto x) { return std::isinf(x) && x < 0; }, kWithBool);
constexpr Kernel kIsReal =
    make_wide_kernel<Domain::All>([](auto x) { return std::imag(x) == 0; }, kWithBool);
constexpr Kernel kSignBit =
    make_wide_kernel<Domain::Reals>([](auto x) { return std::signbit(x); }, kWithBool);

constexpr auto is_close = [](auto a, auto b, auto relative, auto absolute) {
  const auto distance = std::abs(a - b);
  return a == b ||
         (std::isfinite(distance) && distance <= std::real(absolute) + std::abs(relative * b));
};

constexpr Kernel kIsClose = make_kernel<Domain::FloatsAndComplex>(is_close, kPromoting);
constexpr Kernel kIsCloseOrBothNan = make_kernel<Domain::FloatsAndComplex>(
    [](auto a, auto b, auto relative, auto absolute) {
      return (a != a && b != b) || is_close(a, b, relative, absolute);
    },
    kPromoting);

Tensor isclose(Context& context, Activation self, Activation other, double rtol, double atol,
               bool equal_nan) {
  LITEVM_CHECK(self->dtype() == other->dtype(), "{} did not match {}", self->dtype(),
               other->dtype());
  LITEVM_CHECK(rtol >= 0, "rtol must be greater than or equal to zero, but got {}", rtol);
  LITEVM_CHECK(atol >= 0, "atol must be greater than or equal to zero, but got {}", atol);
  if (rtol == 0 && atol == 0 && can_cast(self->dtype(), DType::Int64)) {
    return apply(context, kEq, {self, other});
  }
  return apply(context, equal_nan ? kIsCloseOrBothNan : kIsClose,
               {self, other, {Scalar(rtol), Role::Parameter}, {Scalar(atol), Role::Parameter}});
}

bool allclose(Context& context, Activation self, Activation other, double rtol, double atol,
              bool equal_nan) {
  const Tensor dense = isclose(context, self.tensor, other.tensor, rtol, atol, equal_nan);
  const std::span flags(dense.data<bool>(), dense.numel());
  return std::find(flags.begin(), flags.end(), false) == flags.end();
}

// ExecuTorch's form, since its kernels can return only tensors.
Tensor allclose_as_tensor(Context& context, Activation self, Activation other, double rtol,
                          double atol, bool equal_nan, bool /*dummy_param*/) {
  const bool is_close = allclose(context, self, other, rtol, atol, equal_nan);
  return scalar_tensor(context, is_close, DType::Bool).view_with({1}, {1}, 0);
}

template <Literal Name, const Kernel& K>
constexpr OpRow predicate = op<call<K, Activation>>(kSchema<Name, "(Tensor self) -> Tensor">);

constexpr std::array kPredicates{
    op<is_nan>("aten::isnan(Tensor self) -> Tensor").out("out"),
    predicate<"aten::isfinite", kIsFinite>,
    predicate<"aten::isreal", kIsReal>,
    predicate<"aten::isinf", kIsInf>.out("out"),
    predicate<"aten::isposinf", kIsPosInf>.out("out").with(Trait::ExactOut),
    predicate<"aten::isneginf", kIsNegInf>.out("out").with(Trait::ExactOut),
    predicate<"aten::signbit", kSignBit>.out("out").with(Trait::ExactOut),
    op<isclose>("aten::isclose(Tensor self, Tensor other, float rtol=1.0000000000000001e-05, "
                "float atol=1e-08, bool equal_nan=False) -> Tensor"),
    op<allclose>("aten::allclose(Tensor self, Tensor other, float rtol=1.0000000000000001e-05, "
                 "float atol=1e-08, bool equal_nan=False) -> bool"),
    op<allclose_as_tensor>(
        "aten::allclose.Tensor(Tensor self, Tensor other, float rtol=1e-05, float atol=1e-08, bool "
        "equal_nan=False, bool dummy_param=False) -> Tensor")
        .out("out"),
};

template <Literal Name, Literal Alias, const Kernel& K>
constexpr auto relation = join(binary<Name, K, "Tensor_out">, binary<Alias, K, "Tensor_out">);

constexpr auto kRows = join(binary<"aten::eq", kEq, "Tensor_out">,             //
                            relation<"aten::ne", "aten::not_equal", kNe>,      //
                            relation<"aten::lt", "aten::less", kLt>,           //
                            relation<"aten::le", "aten::less_equal", kLe>,     //
                            relation<"aten::gt", "aten::greater", kGt>,        //
                            relation<"aten::ge", "aten::greater_equal", kGe>,  //
                            kPredicates);

}  // namespace

Tensor elementwise::equal_elements(const Context& context, Operand self, Operand other) {
  return apply(context, kEq, {self, other});
}

extern constinit const OpTable element_comparison_operators = selected<kRows>();

}  // namespace litevm
