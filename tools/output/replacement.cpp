#include "tools/output/replacement.h"

#include <unistd.h>

#include "tools/failure.h"

namespace litevm::tools {

namespace fs = std::filesystem;

Replacement::Replacement(const fs::path& destination) {
  // Renaming would replace a device, a pipe or a link, where the user meant to write through it.
  if (fs::exists(destination) && !fs::is_regular_file(destination))
    fail("it is not a regular file");
  destination_ = fs::weakly_canonical(destination);
  static int count = 0;
  partial_ = destination_.parent_path() / fmt::format(".lite_run-{}-{}.partial", getpid(), count++);
}

Replacement::~Replacement() {
  unlink(partial_.c_str());
}

}  // namespace litevm::tools
