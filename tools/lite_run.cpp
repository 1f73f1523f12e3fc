// lite_run: calls one method of a model and prints the result.

#include "tools/commands/command_line.h"
#include "tools/commands/guarded_main.h"

int main(int argc, char** argv) {
  return litevm::tools::guarded_main(litevm::tools::lite_run, argc, argv);
}
