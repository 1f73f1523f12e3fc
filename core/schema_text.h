// Schemas put together at compile time, for families of operators that follow a pattern.
#pragma once

#include <algorithm>
#include <string_view>

namespace litevm {

// A string literal as a template argument.
template <size_t N>
struct Literal {
  constexpr Literal() = default;
  constexpr Literal(const char (&literal)[N]) { std::copy_n(literal, N, chars); }
  constexpr operator std::string_view() const { return {chars, N - 1}; }

  char chars[N]{};
};

template <Literal... Parts>
inline constexpr auto kSchema = [] {
  Literal<((sizeof(Parts.chars) - 1) + ...) + 1> joined;
  char* next = joined.chars;
  ((next = std::copy_n(Parts.chars, sizeof(Parts.chars) - 1, next)), ...);
  return joined;
}();

}  // namespace litevm
