#include "ops/nn/images.h"

#include "core/copy.h"
#include "core/dtypes.h"

namespace litevm::nn {
namespace {

Tensor add_axis(const Tensor& tensor, size_t axis) {
  Dims shape = tensor.shape();
  Dims strides = tensor.strides();
  strides.insert_at(axis, shape.empty() ? 1 : checked_mul(shape[axis], strides[axis]));
  shape.insert_at(axis, 1);
  return tensor.view_with(shape, strides, tensor.offset());
}

Tensor drop_axis(const Tensor& tensor, size_t axis) {
  return tensor.view_with(without(tensor.shape(), axis), without(tensor.strides(), axis),
                          tensor.offset());
}

}  // namespace

Dims per_dimension(std::string_view name, IntSpan values, size_t count, int64_t least) {
  constexpr int64_t kMost = std::numeric_limits<int32_t>::max();
  LITEVM_CHECK(values.size() == 1 || values.size() == count,
               "expected {} to have 1 or {} values, got {}", name, count, values.size());
  for (const int64_t value : values) {
    LITEVM_CHECK(value >= least && value <= kMost, "expected {} to be from {} to {}, got {}", name,
                 least, kMost, values);
  }
  return values.size() == 1 ? Dims(count, values[0]) : Dims(values);
}

DType working_dtype(DType dtype) {
  if (is_integer(dtype)) return DType::Int64;
  LITEVM_CHECK(is_floating(dtype), "not implemented for {} tensors", dtype);
  return arithmetic_dtype(dtype);
}

Tensor add_batch(const Tensor& tensor) {
  return add_axis(tensor, 0);
}

Tensor drop_batch(const Tensor& tensor) {
  return drop_axis(tensor, 0);
}

Tensor add_height(const Tensor& tensor) {
  return add_axis(tensor, tensor.rank() - 1);
}

Tensor drop_height(const Tensor& tensor) {
  return drop_axis(tensor, tensor.rank() - 2);
}

Tensor reshaped(const Context& context, const Tensor& tensor, IntSpan shape) {
  const Tensor dense = contiguous(context, tensor);
  return dense.view_with(shape, strides_for(shape), dense.offset());
}

void check_rank(const Tensor& input, size_t spatial) {
  LITEVM_CHECK(input.rank() == spatial + 1 || input.rank() == spatial + 2,
               "expected a {}-D (unbatched) or {}-D (batched) input, got {}", spatial + 1,
               spatial + 2, input.shape());
}

Tensor channels_last(const Context& context, const Tensor& tensor, DType dtype) {
  return contiguous(context, tensor, dtype, MemoryFormat::ChannelsLast);
}

Tensor deliver(Context& context, const Tensor& result, DType dtype, MemoryFormat apparent,
               Layout layout) {
  if (result.dtype() == dtype && (layout == Layout::Free || !is_relaid(result))) return result;
  Tensor exact = context.empty(result.shape(), dtype, apparent);
  copy_into(context, exact, result);
  return exact;
}

}  // namespace litevm::nn
