// A bar on standard error, if that is a terminal. It is wiped when it goes.
#pragma once

#include <cstddef>

namespace litevm::tools {

class ProgressBar {
 public:
  ProgressBar();
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar();

  void show(size_t done, size_t steps) const;

 private:
  bool is_shown_;
};

}  // namespace litevm::tools
