// From `MODEL [METHOD] [ARG ...]` to a call that is ready to run.
#pragma once

#include <litevm/module.h>

#include <optional>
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
  // "auto" is settled once the arguments are known, as are a tuned backend's threads.
  std::optional<std::string> backend;
  std::optional<std::string> tuning;
};

struct Call {
  std::string method;
  std::vector<Value> arguments;
};

// `source` is the module's file.
Call read_call(Module& module, const Source& source, const CallRequest& options);

// Replaces `module` if the request leaves the backend to a tuning file, and says what was chosen.
void follow_tuning(Module& module, const LoadedFile& file, const Call& call,
                   const CallRequest& options);

}  // namespace litevm::tools
