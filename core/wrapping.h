// Arithmetic in which an int64 wraps around, as it does in PyTorch, instead of overflowing.
#pragma once

#include <cstdint>
#include <type_traits>

namespace litevm {

template <class T>
using Wrapping = std::conditional_t<std::is_same_v<T, int64_t>, uint64_t, T>;

template <class T>
constexpr T wrapping_add(T a, T b) {
  return static_cast<T>(static_cast<Wrapping<T>>(a) + static_cast<Wrapping<T>>(b));
}

template <class T>
constexpr T wrapping_sub(T a, T b) {
  return static_cast<T>(static_cast<Wrapping<T>>(a) - static_cast<Wrapping<T>>(b));
}

template <class T>
constexpr T wrapping_mul(T a, T b) {
  return static_cast<T>(static_cast<Wrapping<T>>(a) * static_cast<Wrapping<T>>(b));
}

template <class T>
constexpr T wrapping_neg(T a) {
  return static_cast<T>(-static_cast<Wrapping<T>>(a));
}

}  // namespace litevm
