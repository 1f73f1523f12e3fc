// Questions about a tensor that do not read its elements.

#include "core/channel_slices.h"
#include "core/nested.h"
#include "core/op_table.h"
#include "ops/creation/factory.h"
#include "ops/elementwise/driver.h"
#include "ops/tensor/checks.h"
#include "ops/tensor/views.h"

namespace litevm {
namespace {

int64_t dim(MaybeNested self) {
  return static_cast<int64_t>(self->rank());
}

Dims size(Activation self) {
  return self->shape();
}

int64_t size_along(Activation self, int64_t dim) {
  return self->size(existing_axis(self.tensor, dim));
}

int64_t length(Activation self) {
  LITEVM_CHECK(self->rank() > 0, "len() of a 0-d tensor");
  return self->size(0);
}

Dims stride(Activation self) {
  return apparent_strides(self.tensor);
}

int64_t stride_along(Activation self, int64_t dim) {
  return stride(self)[existing_axis(self.tensor, dim)];
}

int64_t storage_offset(Activation self) {
  return apparent_offset(self.tensor);
}

bool is_in_format(Activation self, MemoryFormat format) {
  return has_format(self->shape(), stride(self), format);
}

bool is_contiguous(Activation self) {
  return is_relaid(self.tensor) ? is_in_format(self, MemoryFormat::Contiguous)
                                : self->is_contiguous();
}

bool suggests_format(Activation self, MemoryFormat format) {
  return format != MemoryFormat::Contiguous && apparent_format(self.tensor) == format;
}

bool fills_its_memory(Activation self) {
  return is_dense(self->shape(), stride(self));
}

bool is_same_size(Activation self, Activation other) {
  return self->shape() == other->shape();
}

bool is_set_to(const Tensor& self, const Tensor& other) {
  return &storage_of(self) == &storage_of(other) && self.offset() == other.offset() &&
         self.shape() == other.shape() && self.strides() == other.strides();
}

int64_t numel(Activation self) {
  return self->numel();
}

DType dtype(MaybeNested self) {
  return self->dtype();
}

template <bool (*IsOfClass)(DType)>
bool dtype_is(MaybeNested self) {
  return IsOfClass(self->dtype());
}

bool is_signed(Activation self) {
  check_not_quantized(self.tensor);
  return self->dtype() != DType::Bool && self->dtype() != DType::UInt8;
}

template <class A, class B>
DType result_type(A a, B b) {
  return elementwise::common_dtype({a, b});
}

int64_t item_size(Activation self) {
  return static_cast<int64_t>(element_size(self->dtype()));
}

int64_t byte_count(Activation self) {
  return checked_mul(self->numel(), item_size(self));
}

Value device(MaybeNested) {
  return Value::device("cpu");
}

// Every tensor is strided, on the CPU and without a gradient.
template <auto Answer>
decltype(Answer) always(MaybeNested) {
  return Answer;
}

bool is_pinned(Activation, const Value& /*device*/) {
  return false;
}

bool is_coalesced(Activation) {
  fail(ErrorKind::Operator,
       "is_coalesced expected sparse coordinate tensor layout but got Strided");
}

std::optional<std::string> name_of(Activation) {
  return std::nullopt;
}

void assert_metadata(Activation self, const std::optional<Dims>& sizes,
                     const std::optional<Dims>& strides, std::optional<DType> type, creation::OnCpu,
                     creation::Strided) {
  LITEVM_CHECK(!sizes || *sizes == size(self), "Tensor sizes mismatch! Expected {}, got {}", *sizes,
               size(self));
  LITEVM_CHECK(!strides || *strides == stride(self), "Tensor strides mismatch! Expected {}, got {}",
               *strides, stride(self));
  LITEVM_CHECK(!type || type == self->dtype(), "Tensor dtype mismatch! Expected {}, got {}", *type,
               self->dtype());
}

bool is_nested_tensor(MaybeNested self) {
  return is_nested(self.tensor);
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
    op<size>("aten::sym_size(Tensor self) -> SymInt[]"),
    op<size_along>("aten::sym_size.int(Tensor self, int dim) -> SymInt"),
    op<numel>("aten::sym_numel(Tensor self) -> SymInt"),
    op<stride>("aten::sym_stride(Tensor self) -> SymInt[]"),
    op<stride_along>("aten::sym_stride.int(Tensor self, int dim) -> SymInt"),
    op<storage_offset>("aten::sym_storage_offset(Tensor self) -> SymInt"),
    op<is_in_format>(
        "aten::sym_is_contiguous(Tensor self, MemoryFormat memory_format=0) -> SymBool"),
    op<suggests_format>(
        "aten::is_strides_like_format(Tensor self, MemoryFormat memory_format) -> bool"),
    op<fills_its_memory>("aten::is_non_overlapping_and_dense(Tensor self) -> bool"),
    op<is_same_size>("aten::is_same_size(Tensor self, Tensor other) -> bool"),
    // Impure, since set_ and the like change the answer for the same two tensors.
    op<is_set_to>("aten::is_set_to(Tensor self, Tensor tensor) -> bool")
        .with(Trait::ComparesIdentity)
        .with(Trait::Impure),
    op<assert_metadata>(
        "aten::_assert_tensor_metadata(Tensor a, SymInt[]? size=None, SymInt[]? stride=None, "
        "ScalarType? dtype=None, *, Device? device=None, Layout? layout=None) -> ()")
        .with(Trait::Impure),

    op<dtype>("prim::dtype(Tensor a) -> int"),
    op<dtype_is<is_floating>>("aten::is_floating_point(Tensor self) -> bool"),
    op<dtype_is<is_complex>>("aten::is_complex(Tensor self) -> bool"),
    op<dtype_is<is_quantized>>("prim::is_quantized(Tensor a) -> bool"),
    op<item_size>("aten::element_size(Tensor self) -> int"),
    op<item_size>("prim::itemsize(Tensor a) -> int"),
    op<byte_count>("prim::nbytes(Tensor a) -> int"),
    op<is_signed>("aten::is_signed(Tensor self) -> bool"),
    op<result_type<Activation, Activation>>(
        "aten::result_type.Tensor(Tensor tensor, Tensor other) -> ScalarType"),
    op<result_type<Activation, Scalar>>(
        "aten::result_type.Scalar(Tensor tensor, Scalar other) -> ScalarType"),
    op<result_type<Scalar, Activation>>(
        "aten::result_type.Scalar_Tensor(Scalar scalar, Tensor tensor) -> ScalarType"),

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
    op<is_nested_tensor>("prim::is_nested(Tensor a) -> bool"),
    op<always<false>>("prim::is_sparse(Tensor a) -> bool"),
    op<always<false>>("prim::is_sparse_csr(Tensor a) -> bool"),
    op<always<false>>("prim::is_vulkan(Tensor a) -> bool"),
    op<always<false>>("prim::is_xla(Tensor a) -> bool"),
    op<always<false>>("prim::is_xpu(Tensor a) -> bool"),
    op<always<false>>("prim::requires_grad(Tensor a) -> bool"),
    op<always<false>>("aten::is_conj(Tensor self) -> bool"),
    op<always<false>>("aten::is_neg(Tensor self) -> bool"),
    op<always<false>>("aten::is_distributed(Tensor self) -> bool"),
    op<always<false>>("aten::retains_grad(Tensor self) -> bool"),
    op<always<true>>("aten::is_leaf(Tensor self) -> bool"),
    op<always<int64_t{0}>>("aten::output_nr(Tensor self) -> int"),
    op<always<int64_t{0}>>("aten::sparse_dim(Tensor self) -> int"),
    op<dim>("aten::dense_dim(Tensor self) -> int"),
    op<is_pinned>("aten::is_pinned(Tensor self, Device? device=None) -> bool"),
    op<is_coalesced>("aten::is_coalesced(Tensor self) -> bool"),
    op<name_of>("prim::name(Tensor a) -> str?"),
};

}  // namespace

extern constinit const OpTable property_operators = selected<kRows>();

}  // namespace litevm
