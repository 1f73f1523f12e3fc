// From `MODEL [METHOD] [ARG ...]` to a call that is ready to run.
#pragma once

#include <litevm/module.h>

#include <string>
#include <vector>

#include "tools/commands/loading.h"
#include "tools/input/image.h"

namespace litevm::tools {

struct CallRequest {
  std::string command;  // "lite_run", for the examples in messages.
  LoadRequest load;
  std::vector<std::string> words;  // [METHOD] [ARG ...]
  ModuleOptions module;
  ImageOptions image;
};

struct Call {
  std::string method;
  std::vector<Value> arguments;
};

// `source` is the module's file.
Call read_call(Module& module, const Source& source, const CallRequest& options);

}  // namespace litevm::tools
