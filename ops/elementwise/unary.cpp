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

constexpr auto kRows = join(unary<"aten::abs", kAbs>,          //
                            unary<"aten::neg", kNeg>,          //
                            unary<"aten::exp", kExp>,          //
                            unary<"aten::sigmoid", kSigmoid>,  //
                            unary<"aten::tanh", kTanh>);

}  // namespace

extern constinit const OpTable unary_operators{kRows};

}  // namespace litevm
