// Making text safe to show. A model's names and messages may hold any bytes, terminal commands too.
#pragma once

#include <litevm/ref.h>

#include <string>
#include <string_view>

namespace litevm::escaping {

LITEVM_API bool is_utf8(std::string_view text);

// Writes control characters and invalid UTF-8 as escapes such as \x1b.
LITEVM_API std::string printable(std::string_view text);
// The same, but keeps newlines and tabs.
LITEVM_API std::string printable_lines(std::string_view text);

// A quoted JSON string, in which invalid UTF-8 has become U+FFFD.
LITEVM_API std::string json_string(std::string_view text);

}  // namespace litevm::escaping
