// Turns every way in which a program can fail into a message and an exit status.
#pragma once

#include <string>
#include <vector>

namespace litevm::tools {

// Calls `program` with the words after the program's name.
int guarded_main(void (*program)(std::vector<std::string>), int argc, char** argv);

}  // namespace litevm::tools
