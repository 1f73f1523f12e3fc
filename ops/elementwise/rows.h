// Table rows for element-wise operators whose schemas follow PyTorch's usual patterns.
//
//   constexpr auto kRows = join(unary<"aten::exp", kExp>, binary<"aten::mul", kMul>);
#pragma once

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

// The in-place form of `Function`, for one whose overload is not named as the plain form's is.
template <auto Function, class Other>
Tensor update(Context& context, Activation self, Other other) {
  return store_out(context, self.tensor,
                   Function(context, {self.tensor, Activation::Reuse::Intended}, other));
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

// name.Scalar_Tensor and name.Scalar_Tensor_out
template <Literal Name, const Kernel& K>
inline constexpr std::array<OpRow, 1> number_first{
    op<call<K, Scalar, Activation>>(
        kSchema<Name, ".Scalar_Tensor(Scalar self, Tensor other) -> Tensor">)
        .out("Scalar_Tensor_out")};

}  // namespace litevm::elementwise
