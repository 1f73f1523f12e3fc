#include "tools/commands/guarded_main.h"

#include <litevm/error.h>
#include <litevm/xnnpack.h>

#include <algorithm>
#include <csignal>
#include <cstdio>
#include <new>

#include "tools/failure.h"
#include "tools/output/terminal.h"
#include "tools/output/text.h"

namespace litevm::tools {
namespace {

ExitStatus report(ExitStatus status, const std::exception& error) {
  std::fprintf(stderr, "error: %s\n", printable_lines(error.what()).c_str());
  return status;
}

ExitStatus status_of(void (*program)(std::vector<std::string>), int argc, char** argv) {
  try {
#ifdef LITEVM_WITH_XNNPACK
    litevm_register_xnnpack();
#endif
    program({argv + std::min(argc, 1), argv + argc});
    flush_output();
    return ExitStatus::Success;
  } catch (const OutputClosed&) {
    return ExitStatus::CallFailed;
  } catch (const UsageError& error) {
    return report(ExitStatus::WrongUsage, error);
  } catch (const Error& error) {
    const bool in_load = error.kind() == ErrorKind::Load;
    return report(in_load ? ExitStatus::CannotLoad : ExitStatus::CallFailed, error);
  } catch (const std::bad_alloc&) {
    throw;
  } catch (const std::exception& error) {
    return report(ExitStatus::CallFailed, error);
  }
}

}  // namespace

int guarded_main(void (*program)(std::vector<std::string>), int argc, char** argv) {
  // A closed pipe and a file size limit then make the write fail, which can be reported.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  try {
    return static_cast<int>(status_of(program, argc, argv));
  } catch (const std::bad_alloc&) {  // Also from reporting another error.
    std::fputs("error: out of memory\n", stderr);
    return static_cast<int>(ExitStatus::CallFailed);
  }
}

}  // namespace litevm::tools
