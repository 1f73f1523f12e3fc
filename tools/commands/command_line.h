// Each program's command line. The two share a source file, so that CLI11 is compiled once.
#pragma once

#include <string>
#include <vector>

namespace litevm::tools {

// Each reads the words after the program's name, and does what they ask.
void lite_run(std::vector<std::string> words);
void lite_tool(std::vector<std::string> words);

}  // namespace litevm::tools
