#include "tools/output/progress_bar.h"

#include <unistd.h>

#include <cstdio>
#include <string>

namespace litevm::tools {
namespace {

constexpr size_t kWidth = 40;
constexpr int kLineWidth = kWidth + sizeof("[] 100%") - 1;

}  // namespace

ProgressBar::ProgressBar() : is_shown_(isatty(STDERR_FILENO) != 0) {}

ProgressBar::~ProgressBar() {
  if (is_shown_) std::fprintf(stderr, "\r%*s\r", kLineWidth, "");
}

void ProgressBar::show(size_t done, size_t steps) const {
  if (!is_shown_) return;
  std::string bar(kWidth * done / steps, '#');
  bar.resize(kWidth, '.');
  std::fprintf(stderr, "\r[%s] %3zu%%", bar.c_str(), 100 * done / steps);
}

}  // namespace litevm::tools
