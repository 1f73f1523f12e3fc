// Kernels with fewer loops than make_kernel gives, for functions that models seldom spend time in.
#pragma once

#include "ops/elementwise/kernel.h"

namespace litevm::elementwise {

// Like make_kernel, but every floating dtype is computed as double.
template <Domain D = Domain::Floats, class Function>
constexpr Kernel make_wide_kernel(Function, KernelOptions options = {}) {
  Kernel kernel{options};
  if constexpr (has_integers(D)) kernel.int64 = detail::typed_loop<Function, int64_t>();
  kernel.float32 = kernel.float64 = detail::typed_loop<Function, double>();
  if constexpr (has_complex(D)) {
    kernel.complex128 = detail::typed_loop<Function, std::complex<double>>();
  }
  return kernel;
}

template <class Function>
constexpr Kernel make_complex_kernel(Function) {
  return {.complex128 = detail::typed_loop<Function, std::complex<double>>()};
}

}  // namespace litevm::elementwise
