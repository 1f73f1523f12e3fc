// Schema text for families of overloads, assembled at compile time.
#pragma once

#include <algorithm>
#include <array>
#include <string_view>

namespace litevm::builtins {

// A string literal as a template argument.
template <size_t N>
struct Word {
  constexpr Word(const char (&text)[N]) { std::copy_n(text, N, letters); }
  constexpr std::string_view view() const { return {letters, N - 1}; }

  char letters[N]{};
};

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

template <Word Pattern, Word Filler>
inline constexpr auto kFilledIn = [] {
  std::array<char, fill_in(Pattern.view(), Filler.view(), nullptr)> letters{};
  fill_in(Pattern.view(), Filler.view(), letters.data());
  return letters;
}();

// `Pattern` with `Filler` in place of each dollar sign.
template <Word Pattern, Word Filler>
inline constexpr std::string_view kSchema{kFilledIn<Pattern, Filler>.data(),
                                          kFilledIn<Pattern, Filler>.size()};

}  // namespace litevm::builtins
