// Making tensors and reading them, with every dtype and size from C checked first.

#include <litevm/quantized.h>

#include <cinttypes>
#include <cstring>
#include <utility>

#include "values.h"

namespace litevm::c {
namespace {

bool is_quantized(DType dtype) {
  return dtype == DType::QInt8 || dtype == DType::QUInt8 || dtype == DType::QInt32 ||
         dtype == DType::QUInt4x2;
}

bool is_floating(DType dtype) {
  return dtype == DType::Float16 || dtype == DType::BFloat16 || dtype == DType::Float32 ||
         dtype == DType::Float64;
}

// The names are literals, and so end with a NUL.
const char* name_of(DType dtype) {
  return dtype_name(dtype).data();
}

DType checked_dtype(litevm_dtype code) {
  if (litevm_dtype_size(code) == 0) fail(LITEVM_ERROR_ARGUMENT, "there is no dtype %" PRId32, code);
  return static_cast<DType>(code);
}

DType plain_dtype(litevm_dtype code) {
  const DType dtype = checked_dtype(code);
  if (is_quantized(dtype)) {
    fail(LITEVM_ERROR_ARGUMENT,
         "a %s tensor needs a scale: make one of integers, and give it to litevm_tensor_quantized",
         name_of(dtype));
  }
  return dtype;
}

const Tensor& tensor_of(const litevm_value* handle, const char* name = "tensor") {
  return value_of(handle, name).as_tensor();
}

Tensor empty_tensor(litevm_dtype dtype, const int64_t* shape, size_t rank) {
  return Tensor::empty(required_array(shape, rank, "shape"), plain_dtype(dtype));
}

// Divides, since the bytes of an expanded tensor may be too many to count.
void check_size(size_t size, int64_t count, DType dtype) {
  const int64_t units = dtype == DType::QUInt4x2 ? count - count / 2 : count;
  const size_t unit = element_size(dtype);
  if (size % unit == 0 && std::cmp_equal(size / unit, units)) return;
  fail(LITEVM_ERROR_ARGUMENT, "%zu bytes is not the size of %" PRId64 " %s element(s)", size, count,
       name_of(dtype));
}

// Nothing overflows here: a Tensor cannot be made unless its bytes can be counted.
void check_within(size_t size, const Tensor& tensor) {
  if (tensor.numel() == 0) return;
  const IntSpan shape = tensor.shape();
  const IntSpan strides = tensor.strides();
  int64_t last = 0;
  for (size_t axis = 0; axis < shape.size(); ++axis) last += (shape[axis] - 1) * strides[axis];
  const size_t needed = static_cast<size_t>(last + 1) * element_size(tensor.dtype());
  if (needed > size)
    fail(LITEVM_ERROR_ARGUMENT, "the shape and strides need %zu bytes, got %zu", needed, size);
}

Tensor converted(const Tensor& tensor, DType dtype) {
  if (dtype == tensor.dtype()) return tensor;
  if (!is_quantized(tensor.dtype()) && !is_quantized(dtype)) return tensor.to(dtype);
  if (!is_floating(dtype))
    fail(LITEVM_ERROR_ARGUMENT, "cannot copy a %s tensor as %s", name_of(tensor.dtype()),
         name_of(dtype));
  return dequantized(tensor).to(dtype);
}

}  // namespace
}  // namespace litevm::c

using namespace litevm;
using namespace litevm::c;

const char* litevm_dtype_name(litevm_dtype dtype) {
  return litevm_dtype_size(dtype) == 0 ? nullptr : name_of(static_cast<DType>(dtype));
}

size_t litevm_dtype_size(litevm_dtype dtype) {
  return dtype < 0 || dtype > LITEVM_DTYPE_QUINT4X2 ? 0 : element_size(static_cast<DType>(dtype));
}

litevm_status litevm_tensor_zeros(litevm_dtype dtype, const int64_t* shape, size_t rank,
                                  litevm_value** tensor, litevm_error** error) {
  return guard_new(tensor, error, [=] {
    Tensor made = empty_tensor(dtype, shape, rank);
    std::memset(made.raw_data(), 0, static_cast<size_t>(made.numel()) * element_size(made.dtype()));
    return new_handle(std::move(made));
  });
}

litevm_status litevm_tensor_from_copy(const void* data, size_t size, litevm_dtype dtype,
                                      const int64_t* shape, size_t rank, litevm_value** tensor,
                                      litevm_error** error) {
  return guard_new(tensor, error, [=] {
    Tensor made = empty_tensor(dtype, shape, rank);
    check_size(size, made.numel(), made.dtype());
    if (size > 0) {
      check_not_null(data, "data");
      std::memcpy(made.raw_data(), data, size);
    }
    return new_handle(std::move(made));
  });
}

litevm_status litevm_tensor_from_memory(void* data, size_t size, litevm_dtype dtype,
                                        const int64_t* shape, const int64_t* strides, size_t rank,
                                        litevm_deleter deleter, void* user_data,
                                        litevm_value** tensor, litevm_error** error) {
  UserData owner(deleter, user_data);
  return guard_new(tensor, error, [=, &owner] {
    Tensor made =
        Tensor::from_memory(data, plain_dtype(dtype), required_array(shape, rank, "shape"),
                            IntSpan(strides, strides == nullptr ? 0 : rank),
                            deleter == nullptr ? nullptr : share(std::move(owner)));
    check_within(size, made);
    return new_handle(std::move(made));
  });
}

litevm_status litevm_tensor_dtype(const litevm_value* tensor, litevm_dtype* dtype,
                                  litevm_error** error) {
  return guard(error, [=] {
    required(dtype, "dtype") = static_cast<litevm_dtype>(tensor_of(tensor).dtype());
  });
}

litevm_status litevm_tensor_element_count(const litevm_value* tensor, int64_t* count,
                                          litevm_error** error) {
  return guard(error, [=] { required(count, "count") = tensor_of(tensor).numel(); });
}

litevm_status litevm_tensor_shape(const litevm_value* tensor, size_t* rank, const int64_t** shape,
                                  const int64_t** strides, litevm_error** error) {
  return guard(error, [=] {
    const Tensor& held = tensor_of(tensor);
    required(rank, "rank") = held.rank();
    required(shape, "shape") = held.shape().data();
    set_optional(strides, held.strides().data());
  });
}

litevm_status litevm_tensor_data(const litevm_value* tensor, void** data, litevm_error** error) {
  return guard(error, [=] { required(data, "data") = tensor_of(tensor).raw_data(); });
}

litevm_status litevm_tensor_copy_to(const litevm_value* tensor, litevm_dtype dtype, void* buffer,
                                    size_t size, litevm_error** error) {
  return guard(error, [=] {
    const Tensor& source = tensor_of(tensor);
    const DType wanted = checked_dtype(dtype);
    check_size(size, source.numel(), wanted);
    if (size > 0) check_not_null(buffer, "buffer");
    const Tensor dense = converted(source, wanted).contiguous();
    if (wanted == DType::QUInt4x2 && dense.offset() % 2 != 0)
      fail(LITEVM_ERROR_ARGUMENT, "cannot copy a quint4x2 tensor that starts within a byte");
    // The tensor may be a view of the buffer.
    if (size > 0) std::memmove(buffer, dense.raw_data(), size);
  });
}

litevm_status litevm_tensor_quantized(const litevm_value* integers, double scale,
                                      int64_t zero_point, litevm_value** tensor,
                                      litevm_error** error) {
  return guard_new(tensor, error, [=] {
    return new_handle(make_quantized({tensor_of(integers, "integers"), scale, zero_point}));
  });
}

litevm_status litevm_tensor_quantized_per_channel(const litevm_value* integers,
                                                  const litevm_value* scales,
                                                  const litevm_value* zero_points, int64_t axis,
                                                  litevm_value** tensor, litevm_error** error) {
  return guard_new(tensor, error, [=] {
    return new_handle(make_quantized({.integers = tensor_of(integers, "integers"),
                                      .axis = axis,
                                      .scales = tensor_of(scales, "scales"),
                                      .zero_points = tensor_of(zero_points, "zero_points")}));
  });
}

litevm_status litevm_tensor_quantization(const litevm_value* tensor, double* scale,
                                         int64_t* zero_point, litevm_error** error) {
  return guard(error, [=] {
    const QuantizedParts parts = quantized_parts(tensor_of(tensor));
    if (parts.axis) fail(LITEVM_ERROR_ARGUMENT, "the tensor is quantized per channel");
    required(scale, "scale") = parts.scale;
    required(zero_point, "zero_point") = parts.zero_point;
  });
}

litevm_status litevm_tensor_quantization_per_channel(const litevm_value* tensor,
                                                     litevm_value** scales,
                                                     litevm_value** zero_points, int64_t* axis,
                                                     litevm_error** error) {
  set_optional<litevm_value*>(scales, nullptr);
  set_optional<litevm_value*>(zero_points, nullptr);
  return guard(error, [=] {
    check_not_null(scales, "scales");
    check_not_null(zero_points, "zero_points");
    QuantizedParts parts = quantized_parts(tensor_of(tensor));
    required(axis, "axis") = parts.axis.value_or(-1);
    if (!parts.axis) return;
    std::unique_ptr<litevm_value> first(new_handle(std::move(parts.scales)));
    *zero_points = new_handle(std::move(parts.zero_points));
    *scales = first.release();
  });
}
