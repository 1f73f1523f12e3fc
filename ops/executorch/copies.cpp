// ExecuTorch's forms of clone, to and empty, and its copies between devices.
//
// In place of a memory format they take a dim order: the dimensions, from the outermost in memory
// to the innermost. The only device is the CPU.

#include "core/channel_slices.h"
#include "core/copy.h"
#include "ops/creation/factory.h"
#include "ops/tensor/destination.h"

namespace litevm::executorch {
namespace {

using creation::MaybeDType;
using creation::OnCpu;
using creation::Strided;
using creation::strides_in_order;
using creation::Unpinned;
using MaybeOrder = std::optional<Dims>;

Tensor allocate_in_order(Context& context, MaybeDType dtype, const Dims& shape,
                         const MaybeOrder& order) {
  const Tensor dense = creation::allocate(context, shape, dtype.value_or(DType::Float32));
  return order ? dense.view_with(shape, strides_in_order(shape, *order), 0) : dense;
}

// With no order, the copy keeps that of `self`.
Tensor copy_in_order(Context& context, const Tensor& self, DType dtype, const MaybeOrder& order) {
  check_not_quantized(self);
  if (dtype == self.dtype()) {
    if (!order) return clone_as_seen(context, self, MemoryFormat::Preserve);
    if (strides_in_order(self.shape(), *order) == strides_for(self.shape()))
      return clone_as_seen(context, self, MemoryFormat::Contiguous);
  }
  Tensor result = order ? allocate_in_order(context, dtype, self.shape(), order)
                        : creation::allocate_like(context, self, dtype, std::nullopt);
  copy_into(context, result, self);
  return result;
}

Tensor to_copy(Context& context, Activation self, MaybeDType dtype, Strided, OnCpu, Unpinned,
               bool /*non_blocking*/, const MaybeOrder& order) {
  return copy_in_order(context, self.tensor, dtype.value_or(self->dtype()), order);
}

// Not the derived form, since `out` decides the dtype.
Tensor to_copy_out(Context& context, const Tensor& self, bool /*non_blocking*/,
                   const MaybeOrder& order, const Tensor& out) {
  return store_out(context, out, copy_in_order(context, self, out.dtype(), order));
}

Tensor clone_in_order(Context& context, Activation self, bool /*non_blocking*/,
                      const MaybeOrder& order) {
  return copy_in_order(context, self.tensor, self->dtype(), order);
}

// Zeros, so that a model cannot read what memory held before.
Tensor empty(Context& context, const Dims& shape, MaybeDType dtype, Strided, OnCpu, Unpinned,
             const MaybeOrder& order) {
  Tensor result = allocate_in_order(context, dtype, shape, order);
  fill(context, result, 0);
  return result;
}

Tensor empty_out(Context& context, const Dims& shape, const MaybeOrder& order, const Tensor& out) {
  return store_out(context, out, empty(context, shape, out.dtype(), {}, {}, {}, order));
}

Tensor copy_to_device(Context& context, Activation self) {
  return copy_in_order(context, self.tensor, self->dtype(), std::nullopt);
}

constexpr std::array kRows{
    op<to_copy>("dim_order_ops::_to_dim_order_copy(Tensor self, *, ScalarType? dtype=None, Layout? "
                "layout=None, Device? device=None, bool? pin_memory=None, bool non_blocking=False, "
                "int[]? dim_order=None) -> Tensor"),
    op<to_copy_out>("dim_order_ops::_to_dim_order_copy.out(Tensor self, *, bool "
                    "non_blocking=False, int[]? dim_order=None, Tensor(a!) out) -> Tensor(a!)"),
    op<clone_in_order>("dim_order_ops::_clone_dim_order(Tensor self, *, bool non_blocking=False, "
                       "int[]? dim_order=None) -> Tensor")
        .out("out"),
    op<empty>("dim_order_ops::_empty_dim_order(int[] size, *, ScalarType? dtype=None, Layout? "
              "layout=None, Device? device=None, bool? pin_memory=None, int[]? dim_order=None) -> "
              "Tensor"),
    op<empty_out>("dim_order_ops::_empty_dim_order.out(int[] size, *, int[]? dim_order=None, "
                  "Tensor(a!) out) -> Tensor(a!)"),
    op<copy_to_device>("et_copy::_h2d_copy(Tensor self) -> Tensor").out("out"),
    op<copy_to_device>("et_copy::_d2h_copy(Tensor self) -> Tensor").out("out"),
};

}  // namespace
}  // namespace litevm::executorch

namespace litevm {

extern constinit const OpTable executorch_copy_operators = selected<executorch::kRows>();

}  // namespace litevm
