// Making text safe to show. A model or labels file may hold any bytes, terminal commands included.
#pragma once

#include <litevm/tensor.h>

#include <string>
#include <string_view>

namespace litevm::tools {

bool is_utf8(std::string_view text);

// Writes control characters and invalid UTF-8 as escapes such as \x1b.
std::string printable(std::string_view text);
// The same, but keeps newlines and tabs.
std::string printable_lines(std::string_view text);

// A quoted JSON string, in which invalid UTF-8 has become U+FFFD.
std::string json_string(std::string_view text);

// Each item as `show` gives it, with commas between.
template <class Items, class Show>
std::string joined(const Items& items, Show show) {
  std::string result;
  const char* separator = "";
  for (const auto& item : items) {
    result.append(separator).append(show(item));
    separator = ", ";
  }
  return result;
}

// "[1, 3, 224, 224]"
std::string bracketed(IntSpan numbers);

}  // namespace litevm::tools
