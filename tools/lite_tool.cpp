// lite_tool: inspects, checks, converts and times models.

#include "tools/commands/command_line.h"
#include "tools/commands/guarded_main.h"

int main(int argc, char** argv) {
  return litevm::tools::guarded_main(litevm::tools::lite_tool, argc, argv);
}
