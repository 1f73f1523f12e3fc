#include "runtime/kernel_libraries/dlpack.h"

#include <algorithm>

#include "core/check.h"
#include "core/shape.h"

namespace litevm::ffi {
namespace {

using Code = std::pair<DType, uint8_t>;

constexpr Code kCodes[] = {
    {DType::Float32, kDLFloat},     {DType::Float64, kDLFloat},      {DType::Float16, kDLFloat},
    {DType::BFloat16, kDLBfloat},   {DType::UInt8, kDLUInt},         {DType::Int8, kDLInt},
    {DType::Int16, kDLInt},         {DType::Int32, kDLInt},          {DType::Int64, kDLInt},
    {DType::Complex64, kDLComplex}, {DType::Complex128, kDLComplex}, {DType::Bool, kDLBool},
};

uint8_t bits_of(DType dtype) {
  return static_cast<uint8_t>(8 * element_size(dtype));
}

// With sizes of its own, since the model may resize the tensor while a kernel keeps this.
struct Exported {
  Tensor tensor;
  Dims shape;
  Dims strides;
  DLManagedTensorVersioned managed{};
};

}  // namespace

DLManagedTensorVersioned* to_dlpack(const Tensor& tensor) {
  const Code* const code = std::ranges::find(kCodes, tensor.dtype(), &Code::first);
  LITEVM_CHECK(code != std::end(kCodes), "a kernel cannot take a {} tensor", tensor.dtype());
  // A dimension of size 1 may have any stride, and a kernel may insist on the usual one.
  auto* const exported =
      new Exported{tensor, tensor.shape(),
                   tensor.is_contiguous() ? strides_for(tensor.shape()) : Dims(tensor.strides())};
  exported->managed = {
      .version = {DLPACK_MAJOR_VERSION, DLPACK_MINOR_VERSION},
      .manager_ctx = exported,
      .deleter = [](auto* self) { delete static_cast<Exported*>(self->manager_ctx); },
      .dl_tensor = {.data = tensor.raw_data(),
                    .device = {kDLCPU, 0},
                    .ndim = static_cast<int32_t>(tensor.rank()),
                    .dtype = {code->second, bits_of(tensor.dtype()), 1},
                    .shape = exported->shape.data(),
                    .strides = exported->strides.data()}};
  return &exported->managed;
}

DType dtype_of(DLDataType type) {
  for (const auto& [dtype, code] : kCodes) {
    if (code == type.code && bits_of(dtype) == type.bits && type.lanes == 1) return dtype;
  }
  fail(ErrorKind::Operator, "no dtype has DLPack's code {}, {} bits and {} lane(s)", type.code,
       type.bits, type.lanes);
}

Tensor from_dlpack(const DLTensor& tensor, std::shared_ptr<void> owner) {
  LITEVM_CHECK(tensor.device.device_type == kDLCPU, "its result is not on the CPU");
  const auto rank = static_cast<size_t>(tensor.ndim);
  return Tensor::from_memory(static_cast<std::byte*>(tensor.data) + tensor.byte_offset,
                             dtype_of(tensor.dtype), IntSpan(tensor.shape, rank),
                             IntSpan(tensor.strides, tensor.strides != nullptr ? rank : 0),
                             std::move(owner));
}

}  // namespace litevm::ffi
