// Lets one function serve the int, float, complex and Scalar overloads of an operator.
#pragma once

#include <complex>
#include <tuple>

#include "core/scalar.h"

namespace litevm::builtins {

using Complex = std::complex<double>;

// Both also take an int or a bool.
inline double real_of(const Value& number) {
  if (number.is_int()) return static_cast<double>(number.as_int());
  return number.is_bool() ? static_cast<double>(number.as_bool()) : number.as_float();
}
inline Complex complex_of(const Value& number) {
  return number.is_complex() ? number.as_complex() : Complex(real_of(number));
}

// PyTorch passes some floats through single precision, and a model's results depend on it.
inline double rounded_to_single(double number) {
  return static_cast<float>(number);
}

inline int64_t whole_to_int(double whole) {
  LITEVM_CHECK(whole >= -0x1p63 && whole < 0x1p63, "Cannot convert float {} to integer", whole);
  return static_cast<int64_t>(whole);
}

// Unlike std::abs, right for the lowest int too.
constexpr uint64_t magnitude(int64_t number) {
  return number < 0 ? -static_cast<uint64_t>(number) : static_cast<uint64_t>(number);
}

// PyTorch's division, which differs from the compiler's around zero and infinity.
Complex complex_quotient(Complex a, Complex b);

// These throw if `b` is zero. The first rounds toward zero, and the others are Python's divmod.
int64_t truncated_quotient(int64_t a, int64_t b);
std::tuple<int64_t, int64_t> int_divmod(int64_t a, int64_t b);
std::tuple<double, double> float_divmod(double a, double b);

// The Scalar overload of a function of one number.
template <auto Function>
Value with_single_result(const Value& number) {
  const Value result = Function(number);
  return result.is_float() ? rounded_to_single(result.as_float()) : result;
}

template <auto OnReals>
Value as_reals(const Value& a, const Value& b) {
  return OnReals(real_of(a), real_of(b));
}

template <auto OnInts, auto OnReals>
Value as_ints_or_reals(const Value& a, const Value& b) {
  if (a.is_int() && b.is_int()) return OnInts(a.as_int(), b.as_int());
  return OnReals(real_of(a), real_of(b));
}

// `Otherwise` takes two Values.
template <auto OnComplex, auto Otherwise>
Value as_complex_or(const Value& a, const Value& b) {
  if (a.is_complex() || b.is_complex()) return OnComplex(complex_of(a), complex_of(b));
  return Otherwise(a, b);
}

}  // namespace litevm::builtins
