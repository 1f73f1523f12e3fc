#include "ops/elementwise/comparison.h"

#include "ops/elementwise/rows.h"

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

constexpr auto kRows =
    join(binary<"aten::eq", kEq, "Tensor_out">,  //
         binary<"aten::ne", kNe, "Tensor_out">,  //
         binary<"aten::lt", kLt, "Tensor_out">,  //
         binary<"aten::le", kLe, "Tensor_out">,  //
         binary<"aten::gt", kGt, "Tensor_out">,  //
         binary<"aten::ge", kGe, "Tensor_out">,  //
         std::array{op<is_nan>("aten::isnan(Tensor self) -> Tensor").out("out")});

}  // namespace

Tensor elementwise::equal_elements(const Context& context, Operand self, Operand other) {
  return apply(context, kEq, {self, other});
}

extern constinit const OpTable element_comparison_operators{kRows};

}  // namespace litevm
