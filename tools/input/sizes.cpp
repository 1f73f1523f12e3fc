#include "tools/input/sizes.h"

#include <algorithm>
#include <charconv>

namespace litevm::tools {

std::optional<std::vector<int64_t>> parse_sizes(std::string_view text, char separator) {
  std::vector<int64_t> sizes;
  while (!trimmed(text).empty()) {
    const size_t length = std::min(text.find(separator), text.size());
    const std::string_view part = trimmed(text.substr(0, length));
    const char* const end = part.data() + part.size();
    int64_t size = 0;
    const std::from_chars_result parsed = std::from_chars(part.data(), end, size);
    if (parsed.ec != std::errc() || parsed.ptr != end || size < 0) return std::nullopt;
    sizes.push_back(size);
    text.remove_prefix(std::min(length + 1, text.size()));
  }
  return sizes;
}

std::string_view trimmed(std::string_view text) {
  constexpr std::string_view kSpace = " \t\r\n";
  text.remove_prefix(std::min(text.find_first_not_of(kSpace), text.size()));
  return text.substr(0, text.find_last_not_of(kSpace) + 1);
}

}  // namespace litevm::tools
