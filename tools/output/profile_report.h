// What --profile does around the calls that it times.
#pragma once

#include <litevm/module.h>

#include <functional>
#include <string>

namespace litevm::tools {

// Profiles `calls`, stores the trace at `path`, and returns the table. If a call fails, the trace
// is still stored, and the table goes to standard error.
std::string profile_calls(Module& module, const std::string& path,
                          const std::function<void()>& calls);

// After the command's own output, or on standard error if that is JSON.
void print_profile(const std::string& table, bool json);

}  // namespace litevm::tools
