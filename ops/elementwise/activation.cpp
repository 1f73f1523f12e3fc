// Activation functions, other than those that only clamp.

#include <algorithm>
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

constexpr Kernel kSilu = make_kernel<Domain::FloatsAndComplex>(
    []<class T>(T x) { return x / (T{1} + std::exp(-x)); }, {.simd = kernels::silu_loop});

constexpr Kernel kMish = make_kernel<Domain::Floats>(
    [](auto x) { return x * std::tanh(std::log1p(std::exp(x))); }, {.simd = kernels::mish_loop});

constexpr Kernel kHardsigmoid =
    make_kernel<Domain::Floats>([]<class T>(T x) { return std::clamp<T>(x + 3, 0, 6) / 6; },
                                {.simd = kernels::hardsigmoid_loop});

constexpr Kernel kHardswish =
    make_kernel<Domain::Floats>([]<class T>(T x) { return x * std::clamp<T>(x + 3, 0, 6) / 6; },
                                {.simd = kernels::hardswish_loop});

constexpr auto leak = [](auto x, auto slope) { return x > 0 ? x : x * slope; };

constexpr Kernel kLeakyRelu = make_kernel<Domain::Floats>(
    leak, {.keeps_numbers_precise = true, .simd = kernels::leaky_relu_loop});

constexpr Kernel kPrelu =
    make_kernel<Domain::Floats>(leak, {.copies_strides = true, .simd = kernels::leaky_relu_loop});

constexpr Kernel kElu = make_kernel<Domain::Floats>(
    [](auto x, auto alpha, auto scale, auto input_scale) {
      return x < 0 ? std::expm1(x * input_scale) * (alpha * scale) : x * scale;
    },
    {.keeps_numbers_precise = true, .simd = kernels::elu_loop});

constexpr Kernel kSoftplus = make_kernel<Domain::Floats>(
    [](auto x, auto beta, auto threshold) {
      return x * beta > threshold ? x : std::log1p(std::exp(x * beta)) / beta;
    },
    {.keeps_numbers_precise = true});

// The operator that passes a tensor and its numeric settings to the kernel.
template <const Kernel& K, class... Settings>
Tensor call_with(Context& context, Activation self, Settings... settings) {
  return apply(context, K, {self, {settings, Role::Parameter}...});
}

constexpr auto elu = call_with<kElu, Scalar, Scalar, Scalar>;

Tensor selu(Context& context, Activation self) {
  return elu(context, self, 1.6732632423543772, 1.0507009873554805, 1);
}

Tensor celu(Context& context, Activation self, Scalar alpha) {
  LITEVM_CHECK(alpha.to<double>() != 0, "ZeroDivisionError: alpha cannot be 0 for CELU");
  return elu(context, self, alpha, 1, 1 / alpha.to<double>());
}

Tensor prelu(Context& context, Activation self, const Tensor& weight) {
  LITEVM_CHECK(self->dtype() == weight.dtype(), "expected a {} weight, got {}", self->dtype(),
               weight.dtype());
  const int64_t channels = self->rank() > 1 ? self->size(1) : 1;
  LITEVM_CHECK(weight.rank() <= 1 && (weight.numel() == 1 || weight.numel() == channels),
               "expected one weight or one for each of {} channels, got {}", channels,
               weight.shape());
  Dims shape(self->rank(), 1);
  Dims strides(self->rank(), 0);
  if (weight.numel() != 1) {
    shape[1] = channels;
    strides[1] = weight.stride(0);
  }
  const Tensor slopes = weight.view_with(shape, strides, weight.offset());
  return apply(context, kPrelu, {self, {slopes, Role::Parameter}});
}

constexpr std::array kRows{
    unary<"aten::silu", kSilu>.front(),
    unary<"aten::mish", kMish>.front(),
    unary<"aten::hardsigmoid", kHardsigmoid>.front(),
    unary<"aten::hardswish", kHardswish>.front(),
    op<call_with<kLeakyRelu, Scalar>>(
        "aten::leaky_relu(Tensor self, Scalar negative_slope=0.01) -> Tensor")
        .in_place()
        .out("out"),
    op<prelu>("aten::prelu(Tensor self, Tensor weight) -> Tensor"),
    op<elu>(
        "aten::elu(Tensor self, Scalar alpha=1, Scalar scale=1, Scalar input_scale=1) -> Tensor")
        .in_place()
        .out("out"),
    op<selu>("aten::selu(Tensor self) -> Tensor").in_place(),
    op<celu>("aten::celu(Tensor self, Scalar alpha=1.) -> Tensor").in_place().out("out"),
    op<call_with<kSoftplus, Scalar, Scalar>>(
        "aten::softplus(Tensor self, Scalar beta=1, Scalar threshold=20) -> Tensor")
        .out("out"),
    op<gelu>(R"(aten::gelu(Tensor self, *, str approximate="none") -> Tensor)")
        .in_place()
        .out("out"),
};

}  // namespace

extern constinit const OpTable element_activation_operators{kRows};

}  // namespace litevm
