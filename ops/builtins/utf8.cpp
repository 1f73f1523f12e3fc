#include "ops/builtins/utf8.h"

#include <algorithm>
#include <bit>

#include "core/check.h"

namespace litevm::builtins {
namespace {

size_t leading_ones(char byte) {
  return static_cast<size_t>(std::countl_one(static_cast<unsigned char>(byte)));
}

}  // namespace

std::string_view first_character(std::string_view text) {
  const size_t length = leading_ones(text[0]);
  const bool is_whole = length >= 2 && length <= 4 && length <= text.size() &&
                        std::all_of(text.begin() + 1, text.begin() + length,
                                    [](char byte) { return leading_ones(byte) == 1; });
  return text.substr(0, is_whole ? length : 1);
}

std::string_view last_character(std::string_view text) {
  for (size_t length = std::min<size_t>(4, text.size());; --length) {
    const std::string_view tail = text.substr(text.size() - length);
    if (first_character(tail).size() == length) return tail;
  }
}

std::string character(int64_t code) {
  LITEVM_CHECK(code >= 0 && code < 0x110000, "chr() arg not in range(0x110000), found {}", code);
  if (code < 0x100) return {static_cast<char>(code)};
  const size_t length = code < 0x800 ? 2 : code < 0x10000 ? 3 : 4;
  std::string bytes(length, '\0');
  for (size_t i = length - 1; i > 0; --i, code >>= 6) {
    bytes[i] = static_cast<char>(0x80 | (code & 0x3F));
  }
  bytes[0] = static_cast<char>(0xF00 >> length | code);
  return bytes;
}

}  // namespace litevm::builtins
