// Activation functions that take options.

#include <numbers>

#include "ops/elementwise/rows.h"

namespace litevm {
namespace {

using namespace elementwise;

constexpr Kernel kGelu = make_kernel<Domain::Floats>(
    []<class T>(T x) { return x / 2 * (1 + std::erf(x / std::numbers::sqrt2_v<T>)); },
    {.simd = kernels::gelu_loop});

constexpr Kernel kGeluTanh = make_kernel<Domain::Floats>(
    []<class T>(T x) {
      constexpr T kScale = std::numbers::sqrt2_v<T> * std::numbers::inv_sqrtpi_v<T>;
      return x / 2 * (1 + std::tanh(kScale * (x + static_cast<T>(0.044715) * x * x * x)));
    },
    {.simd = kernels::gelu_tanh_loop});

Tensor gelu(Context& context, Activation self, const std::string& approximate) {
  LITEVM_CHECK(approximate == "none" || approximate == "tanh",
               "approximate argument must be either none or tanh, got {}", Value(approximate));
  return apply(context, approximate == "none" ? kGelu : kGeluTanh, {self});
}

constexpr std::array kRows{
    op<gelu>(R"(aten::gelu(Tensor self, *, str approximate="none") -> Tensor)")
        .in_place()
        .out("out"),
};

}  // namespace

extern constinit const OpTable element_activation_operators{kRows};

}  // namespace litevm
