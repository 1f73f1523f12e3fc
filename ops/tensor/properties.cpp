// Questions about a tensor that do not read its elements.

#include "core/op_table.h"

namespace litevm {
namespace {

int64_t dim(Activation self) {
  return static_cast<int64_t>(self->rank());
}

Dims size(Activation self) {
  return self->shape();
}

size_t existing_axis(Activation self, int64_t dim) {
  LITEVM_CHECK_AS(Index, self->rank() > 0, "Dimension specified as {} but tensor has no dimensions",
                  dim);
  return wrap_dim(dim, self->rank());
}

int64_t size_along(Activation self, int64_t dim) {
  return self->size(existing_axis(self, dim));
}

int64_t length(Activation self) {
  LITEVM_CHECK(self->rank() > 0, "len() of a 0-d tensor");
  return self->size(0);
}

Dims stride(Activation self) {
  return apparent_strides(self.tensor);
}

int64_t stride_along(Activation self, int64_t dim) {
  return stride(self)[existing_axis(self, dim)];
}

int64_t storage_offset(Activation self) {
  return self->offset();
}

bool is_in_format(Activation self, MemoryFormat format) {
  return has_format(self->shape(), stride(self), format);
}

bool is_contiguous(Activation self) {
  return is_relaid(self.tensor) || self->is_contiguous();
}

int64_t numel(Activation self) {
  return self->numel();
}

DType dtype(Activation self) {
  return self->dtype();
}

template <bool (*IsOfClass)(DType)>
bool dtype_is(Activation self) {
  return IsOfClass(self->dtype());
}

int64_t item_size(Activation self) {
  return static_cast<int64_t>(element_size(self->dtype()));
}

int64_t byte_count(Activation self) {
  return checked_mul(self->numel(), item_size(self));
}

Value device(Activation) {
  return Value::device("cpu");
}

// Every tensor is strided, on the CPU and without a gradient.
template <auto Answer>
decltype(Answer) always(Activation) {
  return Answer;
}

constexpr std::array kRows{
    op<dim>("aten::dim(Tensor self) -> int").with(Trait::ReturnsRank),
    op<size>("aten::size(Tensor self) -> int[]"),
    op<size_along>("aten::size.int(Tensor self, int dim) -> int"),
    op<numel>("aten::numel(Tensor self) -> int"),
    op<length>("aten::len.Tensor(Tensor t) -> int"),
    op<stride>("aten::stride(Tensor self) -> int[]"),
    op<stride_along>("aten::stride.int(Tensor self, int dim) -> int"),
    op<storage_offset>("aten::storage_offset(Tensor self) -> int"),
    op<is_contiguous>("aten::is_contiguous(Tensor self) -> bool"),
    op<is_in_format>(
        "aten::is_contiguous.memory_format(Tensor self, MemoryFormat memory_format) -> bool"),

    op<dtype>("prim::dtype(Tensor a) -> int"),
    op<dtype_is<is_floating>>("aten::is_floating_point(Tensor self) -> bool"),
    op<dtype_is<is_complex>>("aten::is_complex(Tensor self) -> bool"),
    op<dtype_is<is_quantized>>("prim::is_quantized(Tensor a) -> bool"),
    op<item_size>("aten::element_size(Tensor self) -> int"),
    op<item_size>("prim::itemsize(Tensor a) -> int"),
    op<byte_count>("prim::nbytes(Tensor a) -> int"),

    op<device>("prim::device(Tensor a) -> Device"),
    op<always<int64_t{-1}>>("aten::get_device(Tensor self) -> int"),
    op<always<int64_t{0}>>("prim::layout(Tensor a) -> Layout"),
    op<always<true>>("prim::is_cpu(Tensor a) -> bool"),
    op<always<false>>("prim::is_cuda(Tensor a) -> bool"),
    op<always<false>>("prim::is_ipu(Tensor a) -> bool"),
    op<always<false>>("prim::is_maia(Tensor a) -> bool"),
    op<always<false>>("prim::is_meta(Tensor a) -> bool"),
    op<always<false>>("prim::is_mkldnn(Tensor a) -> bool"),
    op<always<false>>("prim::is_mps(Tensor a) -> bool"),
    op<always<false>>("prim::is_mtia(Tensor a) -> bool"),
    op<always<false>>("prim::is_nested(Tensor a) -> bool"),
    op<always<false>>("prim::is_sparse(Tensor a) -> bool"),
    op<always<false>>("prim::is_sparse_csr(Tensor a) -> bool"),
    op<always<false>>("prim::is_vulkan(Tensor a) -> bool"),
    op<always<false>>("prim::is_xla(Tensor a) -> bool"),
    op<always<false>>("prim::is_xpu(Tensor a) -> bool"),
    op<always<false>>("prim::requires_grad(Tensor a) -> bool"),
};

}  // namespace

extern constinit const OpTable property_operators{kRows};

}  // namespace litevm
