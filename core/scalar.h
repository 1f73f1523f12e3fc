// A Python number: the `Scalar` of PyTorch's schemas.
#pragma once

#include <litevm/value.h>

#include "core/dtypes.h"

namespace litevm {

class Scalar {
 public:
  Scalar(bool value) : dtype_(DType::Bool), integer_(value ? 1 : 0) {}
  Scalar(int value) : Scalar(int64_t{value}) {}
  Scalar(int64_t value) : dtype_(DType::Int64), integer_(value) {}
  Scalar(double value) : dtype_(DType::Float64), real_(value) {}
  Scalar(std::complex<double> value) : dtype_(DType::Complex128), real_(value) {}

  static Scalar from(const Value& value) {
    if (value.is_int()) return value.as_int();
    if (value.is_float()) return value.as_float();
    if (value.is_bool()) return value.as_bool();
    LITEVM_CHECK(value.is_complex(), "expected a number, got {}", value.type());
    return value.as_complex();
  }

  template <class T>
  static Scalar from_element(T element) {
    if constexpr (std::is_same_v<T, bool>)
      return element;
    else if constexpr (std::is_integral_v<T>)
      return convert<int64_t>(element);
    else if constexpr (kIsComplex<T>)
      return convert<std::complex<double>>(element);
    else
      return convert<double>(element);
  }

  // Bool, Int64, Float64 or Complex128.
  DType dtype() const { return dtype_; }

  template <class T>
  T to() const {
    if (dtype_ == DType::Complex128) return convert<T>(real_);
    return dtype_ == DType::Float64 ? convert<T>(real_.real()) : convert<T>(integer_);
  }

  Value value() const {
    if (dtype_ == DType::Complex128) return real_;
    if (dtype_ == DType::Float64) return real_.real();
    return dtype_ == DType::Bool ? Value(integer_ != 0) : Value(integer_);
  }

 private:
  DType dtype_;
  int64_t integer_ = 0;
  std::complex<double> real_;
};

// Whether PyTorch lets the number become an element of `dtype`. Rounding is allowed, and so is a
// negative integer wrapping once in an unsigned type; overflow and losing an imaginary part are
// not.
bool fits(const Scalar& number, DType dtype);
void check_fits(const Scalar& number, DType dtype);

}  // namespace litevm
