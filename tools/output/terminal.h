// Standard output, with every write checked.
#pragma once

#include <fmt/core.h>

#include <exception>
#include <string_view>
#include <utility>

namespace litevm::tools {

// The reader has gone, as `head` does. That deserves no message.
class OutputClosed : public std::exception {};

void write_output(std::string_view text);
void flush_output();

// A remark on standard error, which is escaped.
void print_note(std::string_view note);

// Text from a file goes through printable() or json_string() first.
template <class... Arguments>
void print(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
  write_output(fmt::format(format, std::forward<Arguments>(arguments)...));
}

}  // namespace litevm::tools
