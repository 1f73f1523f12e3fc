#include "serializer/pte/plan.h"

namespace litevm::pte {

Dims strides_in_order(IntSpan sizes, IntSpan dim_order) {
  Dims strides(sizes.size(), 1);
  int64_t stride = 1;
  for (size_t i = dim_order.size(); i-- > 0;) {
    const auto axis = static_cast<size_t>(dim_order[i]);
    strides[axis] = stride;
    stride = checked_mul(stride, std::max<int64_t>(sizes[axis], 1));
  }
  return strides;
}

Type Plan::type_of(ValueIndex index) const {
  using Kind = StoredValue::Kind;
  switch (values[index].kind) {
    case Kind::Tensor: return TypeKind::Tensor;
    case Kind::IntList: return {TypeKind::List, {TypeKind::Int}};
    case Kind::TensorList: return {TypeKind::List, {TypeKind::Tensor}};
    case Kind::OptionalTensorList:
      return {TypeKind::List, {Type(TypeKind::Optional, {TypeKind::Tensor})}};
    case Kind::Literal: break;
  }
  return values[index].literal.type();
}

}  // namespace litevm::pte
