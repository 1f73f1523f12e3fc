#include "ops/tensor/reinterpret.h"

#include "core/copy.h"
#include "ops/elementwise/kernel.h"
#include "ops/tensor/slices.h"
#include "ops/tensor/views.h"

namespace litevm {
namespace {

using elementwise::real_dtype;

Tensor view_as_dtype(const Tensor& self, DType dtype) {
  LITEVM_CHECK(!is_quantized(self.dtype()) && !is_quantized(dtype), "cannot view a {} tensor as {}",
               self.dtype(), dtype);
  const auto from = static_cast<int64_t>(element_size(self.dtype()));
  const auto to = static_cast<int64_t>(element_size(dtype));
  const auto rescaled = [&](int64_t count, std::string_view what) {
    const int64_t bytes = checked_mul(count, from);
    LITEVM_CHECK(bytes % to == 0, "{} must be divisible by {} to view {} as {}, but got {}", what,
                 to / from, self.dtype(), dtype, count);
    return bytes / to;
  };
  Dims shape(self.shape());
  Dims strides(self.strides());
  if (from != to) {
    LITEVM_CHECK(self.rank() > 0 && strides.back() == 1,
                 "the last dimension must have stride 1 to view {} as {}, but the strides are {}",
                 self.dtype(), dtype, strides);
    shape.back() = rescaled(shape.back(), "the last size");
    for (size_t axis = 0; axis + 1 < strides.size(); ++axis)
      strides[axis] = rescaled(strides[axis], "a stride");
  }
  const int64_t offset = rescaled(self.offset(), "the storage offset");
  // Borrowed memory is aligned only for the dtype that it came with.
  const size_t alignment = element_size(real_dtype(dtype));
  LITEVM_CHECK(reinterpret_cast<uintptr_t>(storage_of(self).data()) % alignment == 0,
               "the memory must be aligned to {} bytes to be viewed as {}", alignment, dtype);
  return TensorImpl::make(TensorImpl::of(self).storage, dtype, shape, strides, offset);
}

Tensor imaginary_part(const Tensor& self) {
  LITEVM_CHECK(is_complex(self.dtype()),
               "imag is not implemented for tensors with non-complex dtypes.");
  return select(view_as_real(self), -1, 1);
}

constexpr std::array kRows{
    op<view_as_dtype>("aten::view.dtype(Tensor(a) self, ScalarType dtype) -> Tensor(a)"),
    op<view_as_real>("aten::view_as_real(Tensor(a) self) -> Tensor(a)"),
    op<view_as_complex>("aten::view_as_complex(Tensor(a) self) -> Tensor(a)"),
    op<real_part>("aten::real(Tensor(a) self) -> Tensor(a)"),
    op<imaginary_part>("aten::imag(Tensor(a) self) -> Tensor(a)"),
    op<conjugate>("aten::conj(Tensor(a) self) -> Tensor(a)"),
    op<conjugate>("aten::_conj(Tensor(a) self) -> Tensor(a)"),
    op<conjugate>("aten::_conj_physical(Tensor self) -> Tensor")
        .out("out")
        .with(Trait::ExactOut)
        .with(Trait::MayReturnInput),
    copying<view_as_dtype>("aten::view_copy.dtype(Tensor self, ScalarType dtype) -> Tensor")
        .out("dtype_out")
        .with(Trait::ExactOut),
    copying<view_as_real>("aten::view_as_real_copy(Tensor self) -> Tensor")
        .out("out")
        .with(Trait::ExactOut),
    copying<view_as_complex>("aten::view_as_complex_copy(Tensor self) -> Tensor")
        .out("out")
        .with(Trait::ExactOut),
};

}  // namespace

Tensor view_as_real(const Tensor& self) {
  LITEVM_CHECK(is_complex(self.dtype()),
               "view_as_real is only supported for complex tensors, got {}", self.dtype());
  Dims shape(self.shape());
  Dims strides(self.strides());
  shape.push_back(1);
  strides.push_back(1);
  return view_as_dtype(self.view_with(shape, strides, self.offset()), real_dtype(self.dtype()));
}

Tensor view_as_complex(const Tensor& self) {
  LITEVM_CHECK(self.dtype() == DType::Float32 || self.dtype() == DType::Float64,
               "view_as_complex is only supported for float32 and float64 tensors, got {}",
               self.dtype());
  LITEVM_CHECK(self.rank() > 0 && self.shape().back() == 2,
               "Tensor must have a last dimension of size 2, got shape {}", self.shape());
  return select(view_as_dtype(self, promote_types(self.dtype(), DType::Complex64)), -1, 0);
}

Tensor real_part(const Tensor& self) {
  return is_complex(self.dtype()) ? select(view_as_real(self), -1, 0) : self;
}

Tensor conjugate(Context& context, const Tensor& self) {
  if (!is_complex(self.dtype())) return self;
  Tensor result = clone(context, self);
  dispatch(FloatElements(), real_dtype(self.dtype()), [&]<class T>() {
    auto* const data = result.data<std::complex<T>>();
    for (int64_t i = 0, count = result.numel(); i < count; ++i) data[i] = std::conj(data[i]);
  });
  return result;
}

extern constinit const OpTable reinterpreting_operators = selected<kRows>();

}  // namespace litevm
