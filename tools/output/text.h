// Putting text together. Whatever comes from a model or a labels file is escaped first.
#pragma once

#include <litevm/escaping.h>
#include <litevm/tensor.h>

#include <string>
#include <string_view>

namespace litevm::tools {

using escaping::is_utf8;
using escaping::json_string;
using escaping::printable;
using escaping::printable_lines;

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
inline std::string bracketed(IntSpan numbers) {
  return "[" + joined(numbers, [](int64_t number) { return std::to_string(number); }) + "]";
}

}  // namespace litevm::tools
