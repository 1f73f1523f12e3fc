// Operators on the truth of elements, and on their bits.

#include "ops/elementwise/rows.h"

namespace litevm {
namespace {

using namespace elementwise;

constexpr auto truth = []<class T>(T x) { return x != T{}; };

constexpr Kernel kNot = make_kernel<Domain::All>([](auto x) { return !truth(x); }, kWithBool);
constexpr Kernel kAnd =
    make_kernel<Domain::All>([](auto a, auto b) { return truth(a) && truth(b); }, kWithBool);
constexpr Kernel kOr =
    make_kernel<Domain::All>([](auto a, auto b) { return truth(a) || truth(b); }, kWithBool);
constexpr Kernel kXor =
    make_kernel<Domain::All>([](auto a, auto b) { return truth(a) != truth(b); }, kWithBool);

constexpr Kernel kBitNot = make_kernel<Domain::Integers>([](auto x) { return ~x; });
constexpr Kernel kBitAnd =
    make_kernel<Domain::Integers>([](auto a, auto b) { return a & b; }, kWithBool);
constexpr Kernel kBitOr =
    make_kernel<Domain::Integers>([](auto a, auto b) { return a | b; }, kWithBool);
constexpr Kernel kBitXor =
    make_kernel<Domain::Integers>([](auto a, auto b) { return a ^ b; }, kWithBool);

// A shift by a negative count, or by the whole width, moves every bit out.
constexpr Kernel kShiftLeft = make_kernel<Domain::Integers>(
    [](int64_t x, int64_t count) { return count < 0 || count > 63 ? 0 : x << count; });
constexpr Kernel kShiftRight = make_kernel<Domain::Integers>(
    [](int64_t x, int64_t count) { return x >> (count < 0 || count > 63 ? 63 : count); });

Tensor bitwise_not(Context& context, Activation self) {
  return apply(context, self->dtype() == DType::Bool ? kNot : kBitNot, {self});
}

// `Symbol` is the name that Python's operator compiles to. It has no out forms.
template <Literal Name, Literal Symbol, const Kernel& K>
constexpr auto bitwise = join(binary<Name, K, "Tensor_out">, number_first<Name, K>,
                              std::array{binary<Symbol, K>[0].out(""),
                                         binary<Symbol, K>[1].out("")});

template <Literal Name, Literal Symbol, const Kernel& K>
constexpr auto shift =
    join(binary<Symbol, K, "Tensor_out">, number_first<Name, K>,
         std::array{binary<Name, K, "Tensor_out">[0],
                    op<call<K, Activation, Scalar>>(
                        kSchema<Name, ".Tensor_Scalar(Tensor self, Scalar other) -> Tensor">)
                        .in_place()
                        .out("Tensor_Scalar_out")});

constexpr std::array kSingles{
    unary<"aten::logical_not", kNot>.front(),
    of_tensors<"aten::logical_and", kAnd>.in_place(),
    of_tensors<"aten::logical_or", kOr>.in_place(),
    of_tensors<"aten::logical_xor", kXor>.in_place(),
    op<bitwise_not>("aten::bitwise_not(Tensor self) -> Tensor").in_place().out("out"),
};

constexpr auto kRows = join(kSingles,  //
                            bitwise<"aten::bitwise_and", "aten::__and__", kBitAnd>,
                            bitwise<"aten::bitwise_or", "aten::__or__", kBitOr>,
                            bitwise<"aten::bitwise_xor", "aten::__xor__", kBitXor>,
                            shift<"aten::bitwise_left_shift", "aten::__lshift__", kShiftLeft>,
                            shift<"aten::bitwise_right_shift", "aten::__rshift__", kShiftRight>);

}  // namespace

extern constinit const OpTable element_logic_operators = selected<kRows>();

}  // namespace litevm
