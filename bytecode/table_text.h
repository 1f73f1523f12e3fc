// A short string that lies in its row of a constant table.
//
// In a shared library a string_view there would take a pointer, a length and a relocation: 40 bytes
// beside the text.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

namespace litevm {

template <uint8_t Longest>
class TableText {
 public:
  template <size_t Size>
  constexpr TableText(const char (&literal)[Size]) : size_(Size - 1) {
    static_assert(Size - 1 <= Longest);
    for (size_t i = 0; i + 1 < Size; ++i) letters_[i] = literal[i];
  }

  constexpr std::string_view view() const { return {letters_, size_}; }

 private:
  uint8_t size_;
  char letters_[Longest]{};
};

}  // namespace litevm
