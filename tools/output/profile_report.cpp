#include "tools/output/profile_report.h"

#include <litevm/error.h>

#include <cerrno>
#include <cstdio>
#include <cstring>
#include <fstream>

#include "tools/failure.h"
#include "tools/output/replacement.h"
#include "tools/output/terminal.h"

namespace litevm::tools {

std::string profile_calls(Module& module, const std::string& path,
                          const std::function<void()>& calls) {
  const std::string subject = "cannot write " + path;
  const Replacement trace = concerning(subject, [&] { return Replacement(path); });
  std::ofstream file(trace.partial());
  if (!file) fail("{}: {}", subject, std::strerror(errno));
  const auto finish = [&] {
    const Profile profile = module.stop_profiling();
    file << profile.chrome_trace();
    file.close();
    if (!file) fail("{}: {}", subject, std::strerror(errno));
    concerning(subject, [&] { trace.commit(); });
    return profile.table();
  };

  module.start_profiling();
  try {
    calls();
  } catch (const Error&) {
    std::fputs((finish() + "\n").c_str(), stderr);
    throw;
  }
  return finish();
}

void print_profile(const std::string& table, bool json) {
  if (json) {
    std::fputs(table.c_str(), stderr);
  } else {
    write_output("\n" + table);
  }
}

}  // namespace litevm::tools
