// The names of a classifier's classes.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace litevm::tools {

// One label a line. A blank line before the last label is a class with no name.
std::vector<std::string> read_labels(const std::filesystem::path& path);

}  // namespace litevm::tools
