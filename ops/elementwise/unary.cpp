// Functions of one element.

#include "core/wrapping.h"
#include "ops/elementwise/rows.h"

namespace litevm {
namespace {

using namespace elementwise;

constexpr Kernel kAbs = make_kernel<Domain::All>(
    []<class T>(T x) {
      if constexpr (std::is_integral_v<T>) {
        return x < 0 ? wrapping_neg(x) : x;
      } else {
        return std::abs(x);
      }
    },
    {.simd = kernels::abs_loop});

constexpr Kernel kNeg =
    make_kernel<Domain::All>([](auto x) { return wrapping_neg(x); }, {.simd = kernels::neg_loop});

constexpr Kernel kExp = make_kernel<Domain::FloatsAndComplex>(
    [](auto x) { return std::exp(x); }, {.promotes_integers = true, .simd = kernels::exp_loop});

constexpr Kernel kSigmoid = make_kernel<Domain::FloatsAndComplex>(
    []<class T>(T x) { return T{1} / (T{1} + std::exp(-x)); },
    {.promotes_integers = true, .simd = kernels::sigmoid_loop});

constexpr Kernel kTanh = make_kernel<Domain::FloatsAndComplex>(
    [](auto x) { return std::tanh(x); }, {.promotes_integers = true, .simd = kernels::tanh_loop});

constexpr Kernel kLog = make_kernel<Domain::FloatsAndComplex>([](auto x) { return std::log(x); },
                                                              {.promotes_integers = true});

constexpr Kernel kSin = make_kernel<Domain::FloatsAndComplex>([](auto x) { return std::sin(x); },
                                                              {.promotes_integers = true});

constexpr Kernel kCos = make_kernel<Domain::FloatsAndComplex>([](auto x) { return std::cos(x); },
                                                              {.promotes_integers = true});

constexpr Kernel kErf = make_kernel<Domain::Floats>(
    [](auto x) { return std::erf(x); }, {.promotes_integers = true, .simd = kernels::erf_loop});

constexpr Kernel kSign = make_kernel<Domain::Reals>(
    []<class T>(T x) { return static_cast<T>(int{x > 0} - int{x < 0}); }, {.accepts_bool = true});

constexpr auto kRows = join(std::array{op<call<kAbs, Activation>>("prim::abs(Tensor x) -> Tensor")},
                            unary<"aten::abs", kAbs>,          //
                            unary<"aten::neg", kNeg>,          //
                            unary<"aten::exp", kExp>,          //
                            unary<"aten::sigmoid", kSigmoid>,  //
                            unary<"aten::tanh", kTanh>,        //
                            unary<"aten::log", kLog>,          //
                            unary<"aten::sin", kSin>,          //
                            unary<"aten::cos", kCos>,          //
                            unary<"aten::erf", kErf>,          //
                            unary<"aten::sign", kSign>);

}  // namespace

extern constinit const OpTable unary_operators{kRows};

}  // namespace litevm
