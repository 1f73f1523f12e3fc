// What an element-wise operator computes, given as one generic function of its elements:
//
//   constexpr Kernel kExp = make_kernel<Domain::FloatsAndComplex>(
//       [](auto x) { return std::exp(x); }, {.promotes_integers = true, .simd = exp_loop});
//
// The function is compiled for at most four *compute types*: float (which also serves the halves),
// double, int64_t (every integer, and bool) and complex<double>. A narrow integer's result is the
// low bits of the int64_t's. The function returns its compute type; or bool, for a bool result; or
// double from complex arguments, for a real one.
#pragma once

#include <complex>
#include <utility>

#include "core/dtypes.h"
#include "ops/kernels/elementwise.h"

namespace litevm::elementwise {

using kernels::ElementBlock;
using kernels::ElementLoop;
constexpr size_t kMaxInputs = kernels::kMaxElementInputs;

enum class Domain : uint8_t { Integers, Floats, Reals, FloatsAndComplex, All };

constexpr bool has_integers(Domain d) {
  return d == Domain::Integers || d == Domain::Reals || d == Domain::All;
}
constexpr bool has_floats(Domain d) {
  return d != Domain::Integers;
}
constexpr bool has_complex(Domain d) {
  return d == Domain::FloatsAndComplex || d == Domain::All;
}

// The type in which elements of `dtype` are computed.
inline DType compute_dtype(DType dtype) {
  LITEVM_CHECK(!is_quantized(dtype), "not implemented for {} tensors", dtype);
  if (is_complex(dtype)) return DType::Complex128;
  return is_floating(dtype) ? arithmetic_dtype(dtype) : DType::Int64;
}

// The dtype of the parts of a complex number. Any other dtype is its own.
constexpr DType real_dtype(DType dtype) {
  if (!is_complex(dtype)) return dtype;
  return dtype == DType::Complex64 ? DType::Float32 : DType::Float64;
}

struct KernelOptions {
  // Integer and bool inputs are computed, and returned, as float32.
  bool promotes_integers = false;
  bool accepts_bool = false;
  // A number beside a tensor of halves is used as a float32, not rounded to a half first.
  bool keeps_numbers_precise = false;
  // PyTorch makes the result with empty_like of the only tensor, not by its usual rule.
  bool copies_strides = false;
  // Replaces the plain float32 loop.
  ElementLoop (*simd)(SimdTarget) = nullptr;
};

constexpr KernelOptions kPromoting{.promotes_integers = true};
constexpr KernelOptions kWithBool{.accepts_bool = true};

struct TypedLoop {
  ElementLoop run = nullptr;  // Null outside the kernel's domain.
  DType input{};
  DType output{};
};

struct Kernel {
  KernelOptions options;
  TypedLoop int64;
  TypedLoop float32;
  TypedLoop float64;
  TypedLoop complex128;
};

namespace detail {

template <class T, size_t>
using Repeated = T;

template <class Function, class T, size_t... I>
void plain_loop(const ElementBlock& block) {
  using Result = std::invoke_result_t<Function, Repeated<T, I>...>;
  const ElementBlock local = block;
  for (size_t i = 0; i < local.count; ++i) {
    static_cast<Result*>(local.out)[i] = Function()(static_cast<const T*>(local.in[I])[i]...);
  }
}

// Adds inputs until the function takes that many.
template <class Function, class T, size_t... I>
constexpr TypedLoop typed_loop() {
  static_assert(sizeof...(I) <= kMaxInputs);
  if constexpr (std::is_invocable_v<Function, Repeated<T, I>...>) {
    return {plain_loop<Function, T, I...>, dtype_of<T>(),
            dtype_of<std::invoke_result_t<Function, Repeated<T, I>...>>()};
  } else {
    return typed_loop<Function, T, I..., sizeof...(I)>();
  }
}

}  // namespace detail

// `Function` is a lambda that captures nothing.
template <Domain D, class Function>
constexpr Kernel make_kernel(Function, KernelOptions options = {}) {
  Kernel kernel{options};
  if constexpr (has_integers(D)) {
    kernel.int64 = detail::typed_loop<Function, int64_t>();
  }
  if constexpr (has_floats(D)) {
    kernel.float32 = detail::typed_loop<Function, float>();
    kernel.float64 = detail::typed_loop<Function, double>();
  }
  if constexpr (has_complex(D)) {
    kernel.complex128 = detail::typed_loop<Function, std::complex<double>>();
  }
  return kernel;
}

}  // namespace litevm::elementwise
