// From `MODEL [--data FILE.ptd ...]` to a loaded program.
#pragma once

#include <litevm/program.h>

#include <string>
#include <vector>

namespace litevm::tools {

struct LoadRequest {
  std::string model;
  std::vector<std::string> data;
  std::vector<std::string> kernels;
  LoadOptions options;
};

struct LoadedFile {
  Source source;
  Program program;
  LoadOptions options;  // With the files that the request named, or that were found beside it.
};

bool is_executorch_program(const Source& source);

// Without --data, a .pte takes its weights from the .ptd of the same stem, if there is one. Any
// failure, even a lack of memory, is an ErrorKind::Load.
LoadedFile load_file(const LoadRequest& request);

}  // namespace litevm::tools
