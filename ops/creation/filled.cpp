// Tensors of one value. `empty` gives zeros, so that a model cannot read what memory held before.

#include "core/copy.h"
#include "ops/creation/factory.h"

namespace litevm {
namespace {

using namespace creation;

Tensor filled(const Context& context, Tensor tensor, const Scalar& value) {
  // PyTorch lets a lone half overflow to infinity.
  const bool is_lone_half =
      tensor.numel() == 1 && arithmetic_dtype(tensor.dtype()) != tensor.dtype();
  check_fits(value, is_lone_half ? DType::Float64 : tensor.dtype());
  fill(context, tensor, value);
  return tensor;
}

Tensor full(Context& context, MaybeDType dtype, const Dims& size, Scalar value) {
  return filled(context, allocate(context, size, dtype.value_or(default_dtype(value.dtype()))),
                value);
}

Tensor full_like(Context& context, MaybeDType dtype, MaybeFormat format, Activation self,
                 Scalar value) {
  return filled(context, allocate_like(context, self.tensor, dtype, format), value);
}

Tensor new_full(Context& context, MaybeDType dtype, Activation self, const Dims& size,
                Scalar value) {
  return full(context, dtype.value_or(self->dtype()), size, value);
}

template <int Number>
Tensor constant(Context& context, MaybeDType dtype, const Dims& size) {
  return full(context, dtype.value_or(DType::Float32), size, Number);
}

template <int Number>
Tensor constant_like(Context& context, MaybeDType dtype, MaybeFormat format, Activation self) {
  return full_like(context, dtype, format, self, Number);
}

template <int Number>
Tensor new_constant(Context& context, MaybeDType dtype, Activation self, const Dims& size) {
  return new_full(context, dtype, self, size, Number);
}

Tensor empty(Context& context, MaybeDType dtype, MaybeFormat format, const Dims& size) {
  return filled(context,
                allocate(context, size, dtype.value_or(DType::Float32),
                         format.value_or(MemoryFormat::Contiguous)),
                0);
}

Tensor empty_strided(Context& context, MaybeDType dtype, const Dims& size, const Dims& stride) {
  return constant<0>(context, dtype, {span_of(size, stride)}).view_with(size, stride, 0);
}

Tensor new_empty_strided(Context& context, MaybeDType dtype, Activation self, const Dims& size,
                         const Dims& stride) {
  return empty_strided(context, dtype.value_or(self->dtype()), size, stride);
}

Tensor empty_permuted(Context& context, MaybeDType dtype, const Dims& size, const Dims& order) {
  return empty_strided(context, dtype, size, strides_in_order(size, order));
}

Tensor of_number(Context& context, MaybeDType dtype, Scalar value) {
  return full(context, dtype.value_or(DType::Float32), {}, value);
}

Tensor eye(Context& context, MaybeDType dtype, int64_t rows, int64_t columns) {
  Tensor result = constant<0>(context, dtype, {rows, columns});
  if (result.numel() > 0)
    fill(context, result.view_with({std::min(rows, columns)}, {columns + 1}, 0), 1);
  return result;
}

Tensor square_eye(Context& context, MaybeDType dtype, int64_t size) {
  return eye(context, dtype, size, size);
}

constexpr auto kRows = join(
    formatted_factory<empty, "aten::empty.memory_format", "aten::empty.out", "SymInt[] size, *">,
    factory<constant<0>, "aten::zeros", "aten::zeros.out", "SymInt[] size, *">,
    factory<constant<1>, "aten::ones", "aten::ones.out", "SymInt[] size, *">,
    factory<full, "aten::full", "aten::full.out", "SymInt[] size, Scalar fill_value, *">,
    formatted_factory<constant_like<0>, "aten::empty_like", "aten::empty_like.out",
                      "Tensor self, *">,
    formatted_factory<constant_like<0>, "aten::zeros_like", "aten::zeros_like.out",
                      "Tensor self, *">,
    formatted_factory<constant_like<1>, "aten::ones_like", "aten::ones_like.out", "Tensor self, *">,
    formatted_factory<full_like, "aten::full_like", "aten::full_like.out",
                      "Tensor self, Scalar fill_value, *">,
    factory<new_constant<0>, "aten::new_empty", "aten::new_empty.out",
            "Tensor self, SymInt[] size, *">,
    factory<new_constant<0>, "aten::new_zeros", "aten::new_zeros.out",
            "Tensor self, SymInt[] size, *">,
    factory<new_constant<1>, "aten::new_ones", "aten::new_ones.out",
            "Tensor self, SymInt[] size, *">,
    factory<new_full, "aten::new_full", "aten::new_full.out",
            "Tensor self, SymInt[] size, Scalar fill_value, *">,
    factory<empty_strided, "aten::empty_strided", "aten::empty_strided.out",
            "SymInt[] size, SymInt[] stride, *">,
    factory<new_empty_strided, "aten::new_empty_strided", "aten::new_empty_strided.out",
            "Tensor self, SymInt[] size, SymInt[] stride, *">,
    factory<empty_permuted, "aten::empty_permuted", "aten::empty_permuted.out",
            "SymInt[] size, int[] physical_layout, *">,
    factory<of_number, "aten::scalar_tensor", "aten::scalar_tensor.out", "Scalar s, *">,
    factory<square_eye, "aten::eye", "aten::eye.out", "SymInt n, *">,
    factory<eye, "aten::eye.m", "aten::eye.m_out", "SymInt n, SymInt m, *">);

}  // namespace

extern constinit const OpTable filled_tensor_operators = selected<kRows>();

}  // namespace litevm
