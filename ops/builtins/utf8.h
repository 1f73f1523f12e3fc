// Strings are bytes. These serve the few operators that would otherwise cut a character in two.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace litevm::builtins {

// The bytes of the first or last character of a text that is not empty. A byte that belongs to no
// character stands for itself.
std::string_view first_character(std::string_view text);
std::string_view last_character(std::string_view text);

// chr(): one byte for a code below 256, so that it undoes ord(), and UTF-8 from there on.
std::string character(int64_t code);

}  // namespace litevm::builtins
