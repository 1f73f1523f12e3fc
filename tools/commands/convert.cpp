// lite_tool convert

#include <litevm/error.h>
#include <litevm/save.h>

#include "tools/commands/commands.h"

namespace litevm::tools {

void convert_model(const ConvertOptions& options) {
  const Source source = Source::file(options.input);
  if (is_executorch_program(source)) {
    throw Error(ErrorKind::Load, "cannot convert " + options.input +
                                     ": it is an ExecuTorch program, and convert reads and writes "
                                     "only .ptl files");
  }
  convert(source, options.output, options.save);
}

}  // namespace litevm::tools
