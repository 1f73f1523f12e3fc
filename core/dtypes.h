// Facts about dtypes: their classes, PyTorch's promotion rules, and dispatch to C++ types.
#pragma once

#include <litevm/dtype.h>

#include <cmath>
#include <complex>
#include <limits>
#include <optional>
#include <type_traits>

#include "core/check.h"
#include "core/half.h"

namespace litevm {

constexpr bool is_floating(DType d) {
  return d == DType::Float32 || d == DType::Float64 || d == DType::Float16 || d == DType::BFloat16;
}
constexpr bool is_complex(DType d) {
  return d == DType::Complex64 || d == DType::Complex128;
}
// Not bool.
constexpr bool is_integer(DType d) {
  return d <= DType::Int64;
}
constexpr bool is_quantized(DType d) {
  return d == DType::QInt8 || d == DType::QUInt8 || d == DType::QInt32 || d == DType::QUInt4x2;
}
// The dtype in which arithmetic on `d` is done.
constexpr DType arithmetic_dtype(DType d) {
  return d == DType::Float16 || d == DType::BFloat16 ? DType::Float32 : d;
}

// Throws for a code that is no dtype of ours.
DType dtype_from_code(int64_t code);

// torch.promote_types
DType promote_types(DType a, DType b);

// torch.can_cast: whether a result may be stored in `to` without dropping to a lower class.
bool can_cast(DType from, DType to);

// torch.result_type. Tensors with dimensions outrank 0-d tensors, which outrank Python numbers;
// a lower rank matters only if it is of a higher class (bool, integer, floating, complex).
class TypePromotion {
 public:
  void add_tensor(const Tensor& tensor);
  // `dtype` is Bool, Int64, Float64 or Complex128.
  void add_number(DType dtype);
  DType result() const;

 private:
  std::optional<DType> dimensioned_;
  std::optional<DType> zero_dim_;
  std::optional<DType> numbers_;
};

template <class T>
constexpr bool kIsComplex = false;
template <class T>
inline constexpr bool kIsComplex<std::complex<T>> = true;
template <class T>
constexpr bool kIsHalf = std::is_same_v<T, Float16> || std::is_same_v<T, BFloat16>;

// Converts one element as Tensor.to does. Where C++ leaves the result undefined (NaN or a float
// beyond the integer's range), this gives what x86 does.
template <class To, class From>
To convert(From value) {
  if constexpr (std::is_same_v<To, From>) {
    return value;
  } else if constexpr (kIsHalf<From>) {
    return convert<To>(static_cast<float>(value));
  } else if constexpr (std::is_same_v<To, bool>) {
    return value != From{};
  } else if constexpr (kIsComplex<To> && kIsComplex<From>) {
    return static_cast<To>(value);
  } else if constexpr (kIsComplex<From>) {
    return convert<To>(value.real());
  } else if constexpr (kIsComplex<To>) {
    return To(static_cast<typename To::value_type>(value));
  } else if constexpr (kIsHalf<To>) {
    return To(static_cast<float>(value));
  } else if constexpr (std::is_integral_v<To> && std::is_floating_point_v<From>) {
    using Wide = std::conditional_t<sizeof(To) == 8 || std::is_unsigned_v<To>, int64_t, int32_t>;
    constexpr Wide kLowest = std::numeric_limits<Wide>::min();
    const bool fits = std::fabs(value) < -static_cast<From>(kLowest);
    return static_cast<To>(fits ? static_cast<Wide>(value) : kLowest);
  } else {
    return static_cast<To>(value);
  }
}

// Sets of element types for dispatch().
template <class... T>
struct Elements {};
using FloatElements = Elements<float, double>;
using IntegerElements = Elements<int64_t, int32_t, int16_t, int8_t, uint8_t>;
using RealElements = Elements<float, int64_t, double, bool, int32_t, int16_t, int8_t, uint8_t>;
using AllElements = Elements<float, int64_t, double, bool, int32_t, int16_t, int8_t, uint8_t,
                             Float16, BFloat16, std::complex<float>, std::complex<double>>;

// Calls `body.operator()<T>()` for the T in the set that `dtype` names, or throws:
//   dispatch(FloatElements(), self.dtype(), [&]<class T>() { ... });
template <class First, class... Rest, class Body>
decltype(auto) dispatch(Elements<First, Rest...>, DType dtype, Body&& body) {
  if constexpr (sizeof...(Rest) > 0) {
    if (dtype != dtype_of<First>()) return dispatch(Elements<Rest...>(), dtype, body);
  } else {
    LITEVM_CHECK(dtype == dtype_of<First>(), "not implemented for {} tensors", dtype);
  }
  return body.template operator()<First>();
}

}  // namespace litevm
