#include "ops/nn/images.h"

#include "core/copy.h"
#include "core/dtypes.h"
#include "ops/kernels/transpose.h"

namespace litevm::nn {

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
  Dims shape = tensor.shape();
  Dims strides = tensor.strides();
  strides.insert_at(0, shape.empty() ? 1 : checked_mul(shape[0], strides[0]));
  shape.insert_at(0, 1);
  return tensor.view_with(shape, strides, tensor.offset());
}

Tensor drop_batch(const Tensor& tensor) {
  return tensor.view_with(without(tensor.shape(), 0), without(tensor.strides(), 0),
                          tensor.offset());
}

Tensor channels_last(const Context& context, const Tensor& tensor, DType dtype) {
  const bool is_planar =
      tensor.is_contiguous() && !tensor.is_contiguous(MemoryFormat::ChannelsLast);
  if (!is_planar || dtype != DType::Float32 || tensor.dtype() != dtype || tensor.numel() == 0)
    return contiguous(context, tensor, dtype, MemoryFormat::ChannelsLast);
  Tensor pixels = context.empty(tensor.shape(), dtype, MemoryFormat::ChannelsLast);
  kernels::transpose(context, tensor.data<float>(), tensor.size(0), tensor.size(1),
                     tensor.size(2) * tensor.size(3), pixels.data<float>());
  return pixels;
}

Tensor deliver(Context& context, const Tensor& result, DType dtype, MemoryFormat apparent,
               Layout layout) {
  if (result.dtype() == dtype && (layout == Layout::Free || !is_relaid(result))) return result;
  Tensor exact = context.empty(result.shape(), dtype, apparent);
  if (dtype == DType::Float32 && result.dtype() == dtype) {
    kernels::transpose(context, result.data<float>(), result.size(0),
                       result.size(2) * result.size(3), result.size(1), exact.data<float>());
  } else {
    copy_into(context, exact, result);
  }
  return exact;
}

}  // namespace litevm::nn
