#include <litevm/escaping.h>

#include <fmt/core.h>

#include <array>
#include <bit>
#include <optional>

namespace litevm::escaping {
namespace {

struct Character {
  std::string_view bytes;
  std::optional<uint32_t> code;  // None for a byte that is not valid UTF-8.
};

Character first_character(std::string_view text) {
  const auto lead = static_cast<uint8_t>(text[0]);
  const size_t length = std::countl_one(lead);
  if (length == 0) return {text.substr(0, 1), lead};

  const Character invalid{text.substr(0, 1), std::nullopt};
  if (length == 1 || length > 4 || length > text.size()) return invalid;
  uint32_t code = lead & (0x7FU >> length);
  for (const char next : text.substr(1, length - 1)) {
    if ((next & 0xC0) != 0x80) return invalid;
    code = code << 6 | (next & 0x3F);
  }
  constexpr std::array<uint32_t, 5> kSmallestOfLength{0, 0, 0x80, 0x800, 0x10000};
  const bool is_surrogate = 0xD800 <= code && code <= 0xDFFF;
  if (code < kSmallestOfLength[length] || code > 0x10FFFF || is_surrogate) return invalid;
  return {text.substr(0, length), code};
}

template <class Visit>
void for_each_character(std::string_view text, Visit visit) {
  while (!text.empty()) {
    const Character character = first_character(text);
    visit(character);
    text.remove_prefix(character.bytes.size());
  }
}

// Includes the line separators and the marks that reorder the text around them.
bool is_control(uint32_t code) {
  return code < 0x20 || (0x7F <= code && code <= 0x9F) || (0x2028 <= code && code <= 0x202E) ||
         (0x2066 <= code && code <= 0x2069);
}

std::string escape_controls(std::string_view text, std::string_view kept) {
  std::string result;
  for_each_character(text, [&](const Character& character) {
    const auto& [bytes, code] = character;
    if (code && (!is_control(*code) || kept.find(bytes) != std::string_view::npos)) {
      result += bytes;
    } else if (bytes.size() == 1) {
      result += fmt::format("\\x{:02x}", static_cast<uint8_t>(bytes[0]));
    } else {
      result += fmt::format("\\u{:04x}", *code);
    }
  });
  return result;
}

}  // namespace

bool is_utf8(std::string_view text) {
  bool valid = true;
  for_each_character(text, [&](const Character& character) { valid = valid && character.code; });
  return valid;
}

std::string printable(std::string_view text) {
  return escape_controls(text, "");
}

std::string printable_lines(std::string_view text) {
  return escape_controls(text, "\n\t");
}

std::string json_string(std::string_view text) {
  std::string result = "\"";
  for_each_character(text, [&](const Character& character) {
    const auto& [bytes, code] = character;
    if (!code || is_control(*code)) {
      result += fmt::format("\\u{:04x}", code.value_or(0xFFFD));
      return;
    }
    if (bytes == "\"" || bytes == "\\") result += '\\';
    result += bytes;
  });
  return result + '"';
}

}  // namespace litevm::escaping
