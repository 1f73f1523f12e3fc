// Views that pick or reorder dimensions. Each shares its input's storage.

#include "core/op_table.h"

namespace litevm {
namespace {

// Scales that belong to one dimension would have to move with it.
void check_no_channel_scales(const Tensor& self) {
  const auto& quantization = TensorImpl::of(self).quantization;
  LITEVM_CHECK(!quantization || !quantization->axis,
               "not implemented for tensors that are quantized per channel");
}

Tensor transpose(const Tensor& self, int64_t dim0, int64_t dim1) {
  const size_t a = wrap_dim(dim0, self.rank());
  const size_t b = wrap_dim(dim1, self.rank());
  Dims shape(self.shape());
  Dims strides(self.strides());
  if (a != b) {
    check_no_channel_scales(self);
    std::swap(shape[a], shape[b]);
    std::swap(strides[a], strides[b]);
  }
  return self.view_with(shape, strides, self.offset());
}

Tensor transpose_matrix(const Tensor& self) {
  LITEVM_CHECK(self.rank() <= 2, "t() expects a tensor with <= 2 dimensions, but self is {}D",
               self.rank());
  return transpose(self, 0, -1);
}

Tensor select(const Tensor& self, int64_t dim, int64_t index) {
  LITEVM_CHECK_AS(Index, self.rank() > 0, "select() cannot be applied to a 0-dim tensor.");
  const size_t axis = wrap_dim(dim, self.rank());
  const int64_t size = self.size(axis);
  LITEVM_CHECK_AS(Index, -size <= index && index < size,
                  "select(): index {} out of range for tensor of size {} at dimension {}", index,
                  self.shape(), axis);
  check_no_channel_scales(self);

  const int64_t position = index < 0 ? index + size : index;
  return self.view_with(without(self.shape(), axis), without(self.strides(), axis),
                        checked_add(self.offset(), checked_mul(position, self.stride(axis))));
}

constexpr std::array kRows{
    op<transpose>("aten::transpose.int(Tensor(a) self, int dim0, int dim1) -> Tensor(a)"),
    op<transpose_matrix>("aten::t(Tensor(a) self) -> Tensor(a)"),
    op<select>("aten::select.int(Tensor(a) self, int dim, SymInt index) -> Tensor(a)"),
};

}  // namespace

extern constinit const OpTable view_operators{kRows};

}  // namespace litevm
