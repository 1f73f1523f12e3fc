// Choosing between two values by a mask.

#include "core/copy.h"
#include "ops/elementwise/rows.h"

namespace litevm {
namespace {

using namespace elementwise;

constexpr Kernel kWhere = make_kernel<Domain::All>(
    []<class T>(T mask, T chosen, T other) { return mask != T{} ? chosen : other; },
    {.accepts_bool = true, .simd = kernels::where_loop});

// The tensor comes first, so that the driver can update it in place.
constexpr Kernel kMaskedFill =
    make_kernel<Domain::All>([]<class T>(T x, T mask, T value) { return mask != T{} ? value : x; },
                             {.accepts_bool = true, .simd = kernels::masked_fill_loop});

Operand choice(const Activation& tensor) {
  return tensor;
}

Operand choice(const Scalar& number) {
  return {number, Role::Bound};
}

template <class Self, class Other>
Tensor where(Context& context, Activation condition, Self self, Other other) {
  LITEVM_CHECK(condition->dtype() == DType::Bool || condition->dtype() == DType::UInt8,
               "where expected condition to be a boolean tensor, but got a tensor with dtype {}",
               condition->dtype());
  return apply(context, kWhere, {{condition, Role::Parameter}, choice(self), choice(other)});
}

Tensor masked_fill(Context& context, Activation self, Activation mask, Scalar value) {
  LITEVM_CHECK(mask->dtype() == DType::Bool,
               "masked_fill_ only supports boolean masks, but got mask with dtype {}",
               mask->dtype());
  Tensor result =
      apply(context, kMaskedFill, {self, {mask, Role::Parameter}, {value, Role::Parameter}});
  // Whatever the operands' strides, PyTorch's new tensor is contiguous.
  if (self.reuse == Activation::Reuse::Intended || is_relaid(result)) return result;
  return contiguous(context, result);
}

Tensor masked_fill_from(Context& context, Activation self, Activation mask, const Tensor& value) {
  LITEVM_CHECK(value.rank() == 0,
               "masked_fill_ only supports a 0-dimensional value tensor, but got tensor with {} "
               "dimension(s).",
               value.rank());
  return masked_fill(context, self, mask, item(value));
}

constexpr std::array kRows{
    op<where<Activation, Activation>>(
        "aten::where.self(Tensor condition, Tensor self, Tensor other) -> Tensor")
        .out("self_out"),
    op<where<Activation, Scalar>>(
        "aten::where.ScalarOther(Tensor condition, Tensor self, Scalar other) -> Tensor"),
    op<where<Scalar, Activation>>(
        "aten::where.ScalarSelf(Tensor condition, Scalar self, Tensor other) -> Tensor"),
    op<where<Scalar, Scalar>>(
        "aten::where.Scalar(Tensor condition, Scalar self, Scalar other) -> Tensor"),
    op<masked_fill>("aten::masked_fill.Scalar(Tensor self, Tensor mask, Scalar value) -> Tensor")
        .in_place()
        .out("Scalar_out"),
    op<masked_fill_from>(
        "aten::masked_fill.Tensor(Tensor self, Tensor mask, Tensor value) -> Tensor")
        .in_place()
        .out("Tensor_out"),
};

}  // namespace

extern constinit const OpTable element_selection_operators{kRows};

}  // namespace litevm
