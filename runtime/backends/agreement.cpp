#include "runtime/backends/agreement.h"

#include <litevm/quantized.h>

#include <algorithm>
#include <cmath>

#include "core/check.h"
#include "core/dtypes.h"
#include "core/value_walk.h"

namespace litevm::backends {
namespace {

constexpr double kHalfTolerance = 0.02;
// For a result that should be all zeros.
constexpr double kLeastAllowance = 1e-6;

std::string compare_reals(std::span<const double> got, std::span<const double> expected,
                          double tolerance) {
  double largest = 0;
  for (const double each : expected) {
    if (std::isfinite(each)) largest = std::max(largest, std::fabs(each));
  }
  const double allowed = tolerance * largest + kLeastAllowance;
  for (size_t i = 0; i < got.size(); ++i) {
    const bool is_same = got[i] == expected[i] || (std::isnan(got[i]) && std::isnan(expected[i]));
    if (!is_same && !(std::fabs(got[i] - expected[i]) <= allowed))
      return text("it gave {:.6g} where reference gave {:.6g}", got[i], expected[i]);
  }
  return "";
}

std::vector<double> reals_of(const Tensor& tensor) {
  if (is_quantized(tensor.dtype())) return dequantized(tensor).to_vector<double>();
  if (!is_complex(tensor.dtype())) return tensor.to_vector<double>();
  std::vector<double> parts;
  for (const std::complex<double> each : tensor.to_vector<std::complex<double>>())
    parts.insert(parts.end(), {each.real(), each.imag()});
  return parts;
}

std::string compare_tensors(const Tensor& got, const Tensor& expected, double tolerance) {
  const DType dtype = expected.dtype();
  if (dtype == DType::Bool || is_integer(dtype)) tolerance = 0;
  if (dtype == DType::Float16 || dtype == DType::BFloat16)
    tolerance = std::max(tolerance, kHalfTolerance);
  return compare_reals(reals_of(got), reals_of(expected), tolerance);
}

// The value and all that it holds, in an order that is the same for two of the same form.
std::vector<Value> parts_of(const Value& value) {
  std::vector<Value> parts;
  walk(value, Objects::Skip, [&](const Value& part) { parts.push_back(part); });
  return parts;
}

std::string compare_parts(const Value& got, const Value& expected, double tolerance) {
  if (got.is_float() && expected.is_float())
    return compare_reals(std::array{got.as_float()}, std::array{expected.as_float()}, tolerance);
  const bool is_container = got.kind() >= ValueKind::List;
  // A tensor's text is its dtype and shape.
  if (got.kind() != expected.kind() || (!is_container && got.repr() != expected.repr()))
    return text("it gave {} where reference gave {}", got, expected);
  return got.is_tensor() ? compare_tensors(got.as_tensor(), expected.as_tensor(), tolerance) : "";
}

}  // namespace

std::string describe_disagreement(const Value& got, const Value& expected, double tolerance) {
  const std::vector<Value> own = parts_of(got);
  const std::vector<Value> other = parts_of(expected);
  if (own.size() != other.size())
    return text("it gave {} values where reference gave {}", own.size(), other.size());
  for (size_t i = 0; i < own.size(); ++i) {
    if (std::string difference = compare_parts(own[i], other[i], tolerance); !difference.empty())
      return difference;
  }
  return "";
}

}  // namespace litevm::backends
