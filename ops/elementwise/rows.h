// Table rows for element-wise operators whose schemas follow PyTorch's usual patterns.
//
//   constexpr auto kRows = join(unary<"aten::exp", kExp>, binary<"aten::mul", kMul>);
#pragma once

#include "core/op_table.h"
#include "ops/elementwise/driver.h"

namespace litevm::elementwise {

// A string literal as a template argument.
template <size_t N>
struct Literal {
  constexpr Literal() = default;
  constexpr Literal(const char (&literal)[N]) { std::copy_n(literal, N, chars); }
  constexpr operator std::string_view() const { return {chars, N - 1}; }

  char chars[N]{};
};

template <Literal Name, Literal Rest>
inline constexpr auto kSchema = [] {
  Literal<sizeof(Name.chars) - 1 + sizeof(Rest.chars)> joined;
  std::copy_n(Rest.chars, sizeof(Rest.chars),
              std::copy_n(Name.chars, sizeof(Name.chars) - 1, joined.chars));
  return joined;
}();

// The operator that passes each of its arguments, an Activation or a Scalar, to the kernel.
template <const Kernel& K, class... Inputs>
Tensor call(Context& context, Inputs... inputs) {
  return apply(context, K, {inputs...});
}

// name, name_ and name.out
template <Literal Name, const Kernel& K>
inline constexpr std::array<OpRow, 1> unary{
    op<call<K, Activation>>(kSchema<Name, "(Tensor self) -> Tensor">).in_place().out("out")};

// name.Tensor and name.Scalar, with their in-place forms, name.out and name.Scalar_out
template <Literal Name, const Kernel& K>
inline constexpr std::array<OpRow, 2> binary{
    op<call<K, Activation, Activation>>(
        kSchema<Name, ".Tensor(Tensor self, Tensor other) -> Tensor">)
        .in_place()
        .out("out"),
    op<call<K, Activation, Scalar>>(kSchema<Name, ".Scalar(Tensor self, Scalar other) -> Tensor">)
        .in_place()
        .out("Scalar_out")};

}  // namespace litevm::elementwise
