#include "core/scalar.h"

namespace litevm {
namespace {

template <class T>
bool fits_integer(const Scalar& number) {
  constexpr int64_t kMax = std::numeric_limits<T>::max();
  constexpr int64_t kMin = std::numeric_limits<T>::min();
  if (can_cast(number.dtype(), DType::Int64)) {
    const auto value = number.to<int64_t>();
    return value <= kMax && value >= (std::is_signed_v<T> ? kMin : -kMax);
  }
  const auto value = number.to<double>();
  return value >= static_cast<double>(kMin) && value <= static_cast<double>(kMax);
}

double largest_finite(DType dtype) {
  if (dtype == DType::Float16) return 0x1.ffcp15;
  if (dtype == DType::BFloat16) return 0x1.fep127;
  if (dtype == DType::Float32 || dtype == DType::Complex64) return 0x1.fffffep127;
  return std::numeric_limits<double>::max();
}

}  // namespace

bool fits(const Scalar& number, DType dtype) {
  if (dtype == DType::Bool) return true;
  const auto value = number.to<std::complex<double>>();
  if (value.imag() != 0 && !is_complex(dtype)) return false;
  if (is_integer(dtype)) {
    return dispatch(IntegerElements(), dtype, [&]<class T>() { return fits_integer<T>(number); });
  }
  const auto part_fits = [&](double part) {
    return !std::isfinite(part) || std::fabs(part) <= largest_finite(dtype);
  };
  return part_fits(value.real()) && part_fits(value.imag());
}

void check_fits(const Scalar& number, DType dtype) {
  LITEVM_CHECK(fits(number, dtype), "value {} cannot be converted to type {} without overflow",
               number.value(), dtype);
}

}  // namespace litevm
