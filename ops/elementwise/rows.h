// Table rows for element-wise operators whose schemas follow PyTorch's usual patterns.
//
//   constexpr auto kRows = join(unary<"aten::exp", kExp>, binary<"aten::mul", kMul>);
#pragma once

#include "core/copy.h"
#include "core/op_table.h"
#include "core/out.h"
#include "core/schema_text.h"
#include "ops/elementwise/driver.h"

namespace litevm::elementwise {

// The operator that passes each of its arguments, an Activation or a Scalar, to the kernel.
template <const Kernel& K, class... Inputs>
Tensor call(Context& context, Inputs... inputs) {
  return apply(context, K, {inputs...});
}

// For an operator whose new tensor is contiguous in PyTorch, whatever the operands' strides.
inline Tensor contiguous_result(Context& context, const Tensor& result, Activation self) {
  if (self.reuse == Activation::Reuse::Intended || is_relaid(result)) return result;
  return contiguous(context, result);
}

// The in-place form of `Function`, for one whose overload is not named as the plain form's is.
template <auto Function, class Other>
Tensor update(Context& context, Activation self, Other other) {
  return store_out(context, self.tensor,
                   Function(context, {self.tensor, Activation::Reuse::Intended}, other));
}

// The operator that passes a tensor and its numeric settings to the kernel.
template <const Kernel& K, class... Settings>
Tensor call_with(Context& context, Activation self, Settings... settings) {
  return apply(context, K, {self, {settings, Role::Parameter}...});
}

// name, name_ and name.out
template <Literal Name, const Kernel& K>
inline constexpr std::array<OpRow, 1> unary{
    op<call<K, Activation>>(kSchema<Name, "(Tensor self) -> Tensor">).in_place().out("out")};

// name and name.out, for two tensors
template <Literal Name, const Kernel& K>
inline constexpr OpRow of_tensors =
    op<call<K, Activation, Activation>>(kSchema<Name, "(Tensor self, Tensor other) -> Tensor">)
        .out("out");

// name.Tensor and name.Scalar, with their in-place forms, name.TensorOut and name.Scalar_out
template <Literal Name, const Kernel& K, Literal TensorOut = "out">
inline constexpr std::array<OpRow, 2> binary{
    op<call<K, Activation, Activation>>(
        kSchema<Name, ".Tensor(Tensor self, Tensor other) -> Tensor">)
        .in_place()
        .out(kSchema<TensorOut>),
    op<call<K, Activation, Scalar>>(kSchema<Name, ".Scalar(Tensor self, Scalar other) -> Tensor">)
        .in_place()
        .out("Scalar_out")};

// As `binary`, for an alias whose name.Scalar has no out form.
template <Literal Name, const Kernel& K>
inline constexpr std::array<OpRow, 2> binary_alias{binary<Name, K>[0], binary<Name, K>[1].out("")};

// name.Scalar_Tensor and name.Scalar_Tensor_out
template <Literal Name, const Kernel& K>
inline constexpr std::array<OpRow, 1> number_first{
    op<call<K, Scalar, Activation>>(
        kSchema<Name, ".Scalar_Tensor(Scalar self, Tensor other) -> Tensor">)
        .out("Scalar_Tensor_out")};

// special_name and special_name.out
template <Literal Name, const Kernel& K>
inline constexpr std::array<OpRow, 1> special_unary{
    op<call<K, Activation>>(kSchema<"aten::special_", Name, "(Tensor self) -> Tensor">).out("out")};

// A function that is in both torch and torch.special.
template <Literal Name, const Kernel& K>
inline constexpr auto also_special = join(unary<kSchema<"aten::", Name>, K>,
                                          special_unary<Name, K>);

// special_name for two tensors, or a number on either side, with their out forms
template <Literal Name, const Kernel& K>
inline constexpr std::array<OpRow, 3> special_binary{
    of_tensors<kSchema<"aten::special_", Name>, K>,
    op<call<K, Activation, Scalar>>(
        kSchema<"aten::special_", Name, ".other_scalar(Tensor self, Scalar other) -> Tensor">)
        .out("other_scalar_out"),
    op<call<K, Scalar, Activation>>(
        kSchema<"aten::special_", Name, ".self_scalar(Scalar self, Tensor other) -> Tensor">)
        .out("self_scalar_out")};

}  // namespace litevm::elementwise
