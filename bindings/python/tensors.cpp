#include "tensors.h"

#include <litevm/error.h>
#include <litevm/quantized.h>
#include <nanobind/ndarray.h>

#include <algorithm>
#include <array>
#include <string>
#include <vector>

#include "gil.h"

namespace nb = nanobind;

namespace litevm::python {
namespace {

using Code = nb::dlpack::dtype_code;
using WritableArray = nb::ndarray<nb::device::cpu>;

struct SharedDType {
  DType ours;
  Code code;

  nb::dlpack::dtype theirs() const {
    return {static_cast<uint8_t>(code), static_cast<uint8_t>(8 * element_size(ours)), 1};
  }
};

constexpr auto kSharedDTypes = std::to_array<SharedDType>({
    {DType::Float32, Code::Float},
    {DType::Float64, Code::Float},
    {DType::Float16, Code::Float},
    {DType::BFloat16, Code::Bfloat},
    {DType::Int64, Code::Int},
    {DType::Int32, Code::Int},
    {DType::Int16, Code::Int},
    {DType::Int8, Code::Int},
    {DType::UInt8, Code::UInt},
    {DType::Bool, Code::Bool},
    {DType::Complex64, Code::Complex},
    {DType::Complex128, Code::Complex},
});

// The last view of an array may end on any thread, with or without the GIL.
void release_array(WritableArray* array) {
  if (!Py_IsInitialized()) return;
  const AcquiredGil acquired;
  delete array;
}

// Undefined if the memory is read-only, misaligned or negatively strided, or of a foreign dtype.
Tensor view_of(nb::handle capsule) {
  WritableArray array;
  if (!nb::try_cast(capsule, array, /*convert=*/false)) return {};
  const auto dtype = std::ranges::find(kSharedDTypes, array.dtype(), &SharedDType::theirs);
  if (dtype == kSharedDTypes.end()) return {};

  void* data = array.data();
  const IntSpan shape(array.shape_ptr(), array.ndim());
  const IntSpan strides(array.stride_ptr(), array.ndim());
  const size_t alignment = array.itemsize() / (dtype->code == Code::Complex ? 2 : 1);
  if (reinterpret_cast<uintptr_t>(data) % alignment != 0) return {};
  if (std::ranges::any_of(strides, [](int64_t stride) { return stride < 0; })) return {};
  return Tensor::from_memory(data, dtype->ours, shape, strides,
                             std::shared_ptr<void>(new WritableArray(array), release_array));
}

// From what _convert.quantized_parts gives.
Tensor import_quantized(const nb::tuple& items) {
  QuantizedParts parts{import_tensor(items[0])};
  if (items[3].is_none()) {
    parts.scale = nb::cast<double>(items[1]);
    parts.zero_point = nb::cast<int64_t>(items[2]);
  } else {
    parts.scales = import_tensor(items[1]);
    parts.zero_points = import_tensor(items[2]);
    parts.axis = nb::cast<int64_t>(items[3]);
  }
  return make_quantized(parts);
}

}  // namespace

bool is_tensor(nb::handle object) {
  return nb::hasattr(object.type(), "__dlpack__");
}

Tensor import_tensor(nb::handle object) {
  if (nb::getattr(object, "is_quantized", nb::none()).ptr() == Py_True)
    return import_quantized(nb::tuple(call(helper("quantized_parts"), object)));
  Tensor tensor = view_of(call(helper("shared_capsule"), object));
  if (!tensor.defined()) tensor = view_of(call(helper("copied_capsule"), object));
  if (!tensor.defined()) {
    const nb::str dtype(nb::getattr(object, "dtype", object.type()));
    throw nb::type_error(("litevm has no dtype " + std::string(dtype.c_str())).c_str());
  }
  return tensor;
}

nb::object export_tensor(const Tensor& tensor) {
  const auto dtype = std::ranges::find(kSharedDTypes, tensor.dtype(), &SharedDType::ours);
  if (dtype == kSharedDTypes.end()) {
    throw Error(ErrorKind::Value, "an array cannot hold the " +
                                      std::string(dtype_name(tensor.dtype())) +
                                      " tensor in the result; have the model dequantize it");
  }
  // A view of its own, since the model may later point its tensor at other storage.
  const Tensor* view =
      new Tensor(tensor.view_with(tensor.shape(), tensor.strides(), tensor.offset()));
  const nb::capsule owner(view, [](void* held) noexcept { delete static_cast<Tensor*>(held); });
  const std::vector<size_t> shape(view->shape().begin(), view->shape().end());
  return nb::ndarray<nb::array_api>(view->raw_data(), shape.size(), shape.data(), owner,
                                    view->strides().data(), dtype->theirs(), nb::device::cpu::value)
      .cast();
}

nb::tuple export_quantized(const Tensor& tensor) {
  const QuantizedParts parts = quantized_parts(tensor);
  const nb::object integers = export_tensor(parts.integers);
  if (!parts.axis) return nb::make_tuple(integers, parts.scale, parts.zero_point, nb::none());
  return nb::make_tuple(integers, export_tensor(parts.scales), export_tensor(parts.zero_points),
                        *parts.axis);
}

}  // namespace litevm::python
