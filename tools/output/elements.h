// Reading a tensor's elements without a case for each dtype.
#pragma once

#include <litevm/tensor.h>

namespace litevm::tools {

// Calls `visit` with the elements in row-major order, as a span of bool, int64_t, float, double or
// std::complex<double>: the first of them that holds the dtype's values exactly.
template <class Visit>
void visit_elements(const Tensor& tensor, Visit visit) {
  const auto visit_as = [&]<class T>(T) {
    const Tensor dense = tensor.to(dtype_of<T>()).contiguous();
    visit(std::span<const T>(dense.data<T>(), dense.numel()));
  };
  switch (tensor.dtype()) {
    case DType::Bool: return visit_as(bool{});
    case DType::UInt8:
    case DType::Int8:
    case DType::Int16:
    case DType::Int32:
    case DType::Int64: return visit_as(int64_t{});
    case DType::Float64: return visit_as(double{});
    case DType::Complex64:
    case DType::Complex128: return visit_as(std::complex<double>{});
    default: return visit_as(float{});
  }
}

}  // namespace litevm::tools
