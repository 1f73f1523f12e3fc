// Schema text for families of overloads, assembled at compile time.
#pragma once

#include <algorithm>
#include <array>
#include <string_view>

#include "core/schema_text.h"

namespace litevm::builtins {

// Returns the length, and writes the text too unless `out` is null.
constexpr size_t fill_in(std::string_view pattern, std::string_view word, char* out) {
  size_t length = 0;
  for (const char& letter : pattern) {
    const std::string_view part = letter == '$' ? word : std::string_view(&letter, 1);
    if (out != nullptr) std::copy(part.begin(), part.end(), out + length);
    length += part.size();
  }
  return length;
}

template <Literal Pattern, Literal Filler>
inline constexpr auto kFilledIn = [] {
  std::array<char, fill_in(Pattern, Filler, nullptr)> letters{};
  fill_in(Pattern, Filler, letters.data());
  return letters;
}();

// `Pattern` with `Filler` in place of each dollar sign.
template <Literal Pattern, Literal Filler>
inline constexpr std::string_view kSchema{kFilledIn<Pattern, Filler>.data(),
                                          kFilledIn<Pattern, Filler>.size()};

}  // namespace litevm::builtins
