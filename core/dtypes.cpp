#include "core/dtypes.h"

#include <array>

namespace litevm {
namespace {

struct DTypeFacts {
  std::string_view name;
  size_t size;
};

// Indexed by code. Code 8 is PyTorch's experimental complex32.
constexpr std::array<DTypeFacts, 17> kFacts{{{"uint8", 1},
                                             {"int8", 1},
                                             {"int16", 2},
                                             {"int32", 4},
                                             {"int64", 8},
                                             {"float16", 2},
                                             {"float32", 4},
                                             {"float64", 8},
                                             {"", 0},
                                             {"complex64", 8},
                                             {"complex128", 16},
                                             {"bool", 1},
                                             {"qint8", 1},
                                             {"quint8", 1},
                                             {"qint32", 4},
                                             {"bfloat16", 2},
                                             {"quint4x2", 1}}};

enum class Class { Bool, Integer, Floating, Complex };

Class class_of(DType dtype) {
  if (is_complex(dtype)) return Class::Complex;
  if (is_floating(dtype)) return Class::Floating;
  return dtype == DType::Bool ? Class::Bool : Class::Integer;
}

void join(std::optional<DType>& held, DType dtype) {
  held = held ? promote_types(*held, dtype) : dtype;
}

std::optional<DType> outrank(std::optional<DType> higher, std::optional<DType> lower) {
  if (!higher || !lower) return higher ? higher : lower;
  if (class_of(*lower) <= class_of(*higher)) return higher;
  if (is_floating(*higher)) return promote_types(*higher, DType::Complex64);
  return lower;
}

}  // namespace

std::string_view dtype_name(DType dtype) {
  return kFacts[static_cast<size_t>(dtype)].name;
}

size_t element_size(DType dtype) {
  return kFacts[static_cast<size_t>(dtype)].size;
}

DType dtype_from_code(int64_t code) {
  LITEVM_CHECK(code >= 0 && code < std::ssize(kFacts) && kFacts[code].size > 0,
               "dtype code {} is not supported", code);
  return static_cast<DType>(code);
}

DType promote_types(DType a, DType b) {
  if (a == b) return a;
  LITEVM_CHECK(!is_quantized(a) && !is_quantized(b), "{} and {} have no common dtype", a, b);
  if (class_of(a) < class_of(b)) std::swap(a, b);
  if (is_complex(a) && b == DType::Float64) return DType::Complex128;
  if (class_of(a) != class_of(b)) return a;
  if (element_size(a) != element_size(b)) return element_size(a) > element_size(b) ? a : b;
  // int8 with uint8, or float16 with bfloat16: neither holds the other's values.
  return is_integer(a) ? DType::Int16 : DType::Float32;
}

bool can_cast(DType from, DType to) {
  return class_of(from) <= class_of(to);
}

void TypePromotion::add_tensor(const Tensor& tensor) {
  join(tensor.rank() > 0 ? dimensioned_ : zero_dim_, tensor.dtype());
}

void TypePromotion::add_number(DType dtype) {
  if (is_floating(dtype)) dtype = DType::Float32;
  if (is_complex(dtype)) dtype = DType::Complex64;
  join(numbers_, dtype);
}

DType TypePromotion::result() const {
  return outrank(dimensioned_, outrank(zero_dim_, numbers_)).value_or(DType::Float32);
}

}  // namespace litevm
