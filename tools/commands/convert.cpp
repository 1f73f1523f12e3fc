// lite_tool convert

#include <litevm/save.h>

#include "tools/commands/commands.h"

namespace litevm::tools {

void convert_model(const ConvertOptions& options) {
  convert(Source::file(options.input), options.output, options.save);
}

}  // namespace litevm::tools
