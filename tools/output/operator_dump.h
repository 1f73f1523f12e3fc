// The archive of `lite_run --dump-operators`. docs/command-line.md defines its keys.
#pragma once

#include <litevm/module.h>

#include "tools/output/npz.h"

namespace litevm::tools {

class OperatorDump {
 public:
  explicit OperatorDump(const std::filesystem::path& path) : archive_(path) {}

  void record(const OperatorEvent& event);
  void commit() { archive_.commit(); }

 private:
  NpzWriter archive_;
  size_t step_ = 0;
};

}  // namespace litevm::tools
