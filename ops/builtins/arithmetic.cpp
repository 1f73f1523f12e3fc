// TorchScript's arithmetic on numbers. An int has 64 bits and wraps around.

#include <cmath>
#include <numeric>

#include "core/op_table.h"
#include "core/wrapping.h"
#include "ops/builtins/family.h"
#include "ops/builtins/number.h"
#include "ops/builtins/sequence.h"

namespace litevm::builtins {

// Smith's method.
Complex complex_quotient(Complex a, Complex b) {
  if (b == 0.0) return {a.real() / 0.0, a.imag() / 0.0};
  if (std::fabs(b.real()) >= std::fabs(b.imag())) {
    const double ratio = b.imag() / b.real();
    const double scale = 1 / (b.real() + b.imag() * ratio);
    return {(a.real() + a.imag() * ratio) * scale, (a.imag() - a.real() * ratio) * scale};
  }
  const double ratio = b.real() / b.imag();
  const double scale = 1 / (b.imag() + b.real() * ratio);
  return {(a.real() * ratio + a.imag()) * scale, (a.imag() * ratio - a.real()) * scale};
}

int64_t truncated_quotient(int64_t a, int64_t b) {
  LITEVM_CHECK(b != 0, "ZeroDivisionError: integer division by 0");
  return b == -1 ? wrapping_neg(a) : a / b;
}

std::tuple<int64_t, int64_t> int_divmod(int64_t a, int64_t b) {
  const int64_t whole = truncated_quotient(a, b);
  const int64_t rest = wrapping_sub(a, wrapping_mul(whole, b));
  if (rest != 0 && (rest < 0) != (b < 0)) return {whole - 1, rest + b};
  return {whole, rest};
}

std::tuple<double, double> float_divmod(double a, double b) {
  LITEVM_CHECK(b != 0, "ZeroDivisionError: float divmod()");
  double rest = std::fmod(a, b);
  if (rest != 0 && (a < 0) != (b < 0)) rest += b;
  return {(a - rest) / b, rest};
}

namespace {

Complex complex_product(Complex a, Complex b) {
  return {a.real() * b.real() - a.imag() * b.imag(), a.real() * b.imag() + a.imag() * b.real()};
}

// A real operand has no imaginary zero that could turn an infinity into NaN.
Value product(const Value& a, const Value& b) {
  if (a.is_complex() && b.is_complex()) return complex_product(a.as_complex(), b.as_complex());
  if (a.is_complex()) return a.as_complex() * real_of(b);
  if (b.is_complex()) return b.as_complex() * real_of(a);
  return as_ints_or_reals<wrapping_mul<int64_t>, wrapping_mul<double>>(a, b);
}

template <class T>
double quotient(T a, T b) {
  return static_cast<double>(a) / static_cast<double>(b);
}

int64_t int_floordiv(int64_t a, int64_t b) {
  return std::get<0>(int_divmod(a, b));
}

int64_t int_remainder(int64_t a, int64_t b) {
  return std::get<1>(int_divmod(a, b));
}

double float_floordiv(double a, double b) {
  return std::floor(a / b);
}

double float_remainder(double a, double b) {
  return std::fmod(b + std::fmod(a, b), b);
}

std::tuple<double, double> mixed_divmod(const Value& a, const Value& b) {
  const auto operand = [](const Value& number) {
    return number.is_float() ? rounded_to_single(number.as_float()) : real_of(number);
  };
  LITEVM_CHECK(operand(b) != 0, "ZeroDivisionError: float divmod()");
  const auto whole = static_cast<double>(
      whole_to_int(std::floor(static_cast<float>(operand(a)) / static_cast<float>(operand(b)))));
  return {whole, operand(a) - whole * operand(b)};
}

double real_power(double base, double exponent) {
  LITEVM_CHECK(base != 0 || !(exponent < 0), "0.0 cannot be raised to a negative power");
  return std::pow(base, exponent);
}

double unchecked_power(double base, double exponent) {
  return std::pow(base, exponent);
}

Complex complex_power(Complex base, Complex exponent) {
  return std::pow(base, exponent);
}

template <class T>
T smaller(T a, T b) {
  return a < b ? a : b;
}

template <class T>
T larger(T a, T b) {
  return a > b ? a : b;
}

Value negative(const Value& number) {
  if (number.is_int()) return wrapping_neg(number.as_int());
  return number.is_complex() ? Value(-number.as_complex()) : Value(-real_of(number));
}

Value absolute(const Value& number) {
  if (number.is_int()) return magnitude(number.as_int());
  return number.is_complex() ? std::abs(number.as_complex()) : std::fabs(real_of(number));
}

template <class T>
T both(T a, T b) {
  return a & b;
}

template <class T>
T either(T a, T b) {
  return a | b;
}

template <class T>
T just_one(T a, T b) {
  return a ^ b;
}

bool logical_not(bool self) {
  return !self;
}

// The count is taken modulo 64, as the processors that PyTorch runs on take it.
int64_t shift_left(int64_t a, int64_t count) {
  return a << (count & 63);
}

int64_t shift_right(int64_t a, int64_t count) {
  return a >> (count & 63);
}

int64_t gcd(int64_t a, int64_t b) {
  return static_cast<int64_t>(std::gcd(magnitude(a), magnitude(b)));
}

int64_t factorial(int64_t n) {
  LITEVM_CHECK(n >= 0, "factorial() not defined for negative values, got {}", n);
  int64_t result = 1;
  // From 66 on the product has 64 factors of two, so it has wrapped to zero.
  for (int64_t i = 2; i <= n && result != 0; ++i) result = wrapping_mul(result, i);
  return result;
}

int64_t derive_index(int64_t index, int64_t start, int64_t step) {
  return wrapping_add(start, wrapping_mul(index, step));
}

template <Literal Name, auto OnInts, auto OnFloats, auto OnAny = as_ints_or_reals<OnInts, OnFloats>>
constexpr std::array<OpRow, 5> on_reals() {
  constexpr auto kMixed = as_reals<OnFloats>;
  return {op<OnInts>(kSchema<"$.int(int a, int b) -> int", Name>),
          op<OnFloats>(kSchema<"$.float(float a, float b) -> float", Name>),
          op<kMixed>(kSchema<"$.int_float(int a, float b) -> float", Name>),
          op<kMixed>(kSchema<"$.float_int(float a, int b) -> float", Name>),
          op<OnAny>(kSchema<"$(Scalar a, Scalar b) -> Scalar", Name>)};
}

template <Literal Name, auto OnInts, auto OnFloats, auto OnAny>
constexpr std::array<OpRow, 10> on_numbers() {
  return join(on_reals<Name, OnInts, OnFloats, OnAny>(),
              std::array{
                  op<OnAny>(kSchema<"$.complex(complex a, complex b) -> complex", Name>),
                  op<OnAny>(kSchema<"$.int_complex(int a, complex b) -> complex", Name>),
                  op<OnAny>(kSchema<"$.complex_int(complex a, int b) -> complex", Name>),
                  op<OnAny>(kSchema<"$.float_complex(float a, complex b) -> complex", Name>),
                  op<OnAny>(kSchema<"$.complex_float(complex a, float b) -> complex", Name>),
              });
}

constexpr auto kSum = as_complex_or<wrapping_add<Complex>,
                                    as_ints_or_reals<wrapping_add<int64_t>, wrapping_add<double>>>;
constexpr auto kDifference =
    as_complex_or<wrapping_sub<Complex>,
                  as_ints_or_reals<wrapping_sub<int64_t>, wrapping_sub<double>>>;
constexpr auto kPower = as_complex_or<complex_power, as_reals<real_power>>;

constexpr auto kRows =
    join(on_numbers<"aten::add", wrapping_add<int64_t>, wrapping_add<double>, kSum>(),
         on_numbers<"aten::sub", wrapping_sub<int64_t>, wrapping_sub<double>, kDifference>(),
         on_numbers<"aten::mul", wrapping_mul<int64_t>, wrapping_mul<double>, product>(),
         on_reals<"aten::floordiv", int_floordiv, float_floordiv>(),
         on_reals<"aten::remainder", int_remainder, float_remainder>(),
         on_reals<"prim::min", smaller<int64_t>, smaller<double>>(),
         on_reals<"prim::max", larger<int64_t>, larger<double>>(),
         std::array{
             op<quotient<int64_t>>("aten::div.int(int a, int b) -> float"),
             op<quotient<double>>("aten::div.float(float a, float b) -> float"),
             op<complex_quotient>("aten::div.complex(complex a, complex b) -> complex"),
             op<as_reals<quotient<double>>>("aten::div(Scalar a, Scalar b) -> float"),
             op<truncated_quotient>("aten::__round_to_zero_floordiv.int(int a, int b) -> int"),
             op<int_divmod>("aten::divmod.int(int x, int y) -> (int, int)"),
             op<float_divmod>("aten::divmod.float(float x, float y) -> (float, float)"),
             op<mixed_divmod>("aten::divmod.int_float(int x, float y) -> (float, float)"),
             op<mixed_divmod>("aten::divmod.float_int(float x, int y) -> (float, float)"),
             op<kPower>("aten::pow.int(int a, int b) -> float"),
             op<real_power>("aten::pow.float(float a, float b) -> float"),
             op<kPower>("aten::pow.int_float(int a, float b) -> float"),
             op<kPower>("aten::pow.float_int(float a, int b) -> float"),
             op<kPower>("aten::pow.complex(complex a, complex b) -> complex"),
             op<kPower>("aten::pow.float_complex(float a, complex b) -> complex"),
             op<kPower>("aten::pow.complex_float(complex a, float b) -> complex"),
             op<as_reals<unchecked_power>>("aten::pow.Scalar_Scalar(Scalar a, Scalar b) -> float"),
             op<kPower>("aten::pow.int_to_int(int a, int b) -> int"),
             op<wrapping_neg<int64_t>>("aten::neg.int(int a) -> int"),
             op<wrapping_neg<double>>("aten::neg.float(float a) -> float"),
             op<negative>("aten::neg.complex(complex a) -> complex"),
             op<with_single_result<negative>>("aten::neg.Scalar(Scalar a) -> Scalar"),
             op<absolute>("prim::abs.int(int a) -> int"),
             op<absolute>("prim::abs.float(float a) -> float"),
             op<absolute>("prim::abs.complex(complex a) -> float"),
             op<with_single_result<absolute>>("prim::abs.Scalar(Scalar a) -> Scalar"),
             op<both<int64_t>>("aten::__and__.int(int a, int b) -> int"),
             op<both<bool>>("aten::__and__.bool(bool a, bool b) -> bool"),
             op<either<int64_t>>("aten::__or__.int(int a, int b) -> int"),
             op<either<bool>>("aten::__or__.bool(bool a, bool b) -> bool"),
             op<just_one<int64_t>>("aten::__xor__.int(int a, int b) -> int"),
             op<just_one<bool>>("aten::__xor__.bool(bool a, bool b) -> bool"),
             op<logical_not>("aten::__not__(bool self) -> bool"),
             op<shift_left>("aten::__lshift__.int(int a, int b) -> int"),
             op<shift_right>("aten::__rshift__.int(int a, int b) -> int"),
             op<gcd>("aten::gcd.int(int a, int b) -> int"),
             op<factorial>("aten::factorial.int(int a) -> int"),
             op<range_length>("aten::__range_length(int lo, int hi, int step) -> int"),
             op<derive_index>("aten::__derive_index(int index, int start, int step) -> int"),
         });

}  // namespace
}  // namespace litevm::builtins

namespace litevm {
extern constinit const OpTable number_operators = selected<builtins::kRows>();
}
