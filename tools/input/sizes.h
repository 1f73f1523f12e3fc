// Sizes written as text.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

namespace litevm::tools {

// Reads "1x3x224x224" or "2, 3," by its separator. None unless each part is a number from 0 up.
std::optional<std::vector<int64_t>> parse_sizes(std::string_view text, char separator);

// Without the spaces, tabs and line ends around it.
std::string_view trimmed(std::string_view text);

}  // namespace litevm::tools
