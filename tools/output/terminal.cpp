#include "tools/output/terminal.h"

#include <cerrno>
#include <cstdio>
#include <cstring>

#include "tools/failure.h"
#include "tools/output/text.h"

namespace litevm::tools {
namespace {

void check_written(bool succeeded) {
  if (succeeded) return;
  if (errno == EPIPE) throw OutputClosed();
  fail("cannot write to standard output: {}", std::strerror(errno));
}

}  // namespace

void write_output(std::string_view text) {
  check_written(std::fwrite(text.data(), 1, text.size(), stdout) == text.size());
}

void flush_output() {
  check_written(std::fflush(stdout) == 0);
}

void print_note(std::string_view note) {
  std::fprintf(stderr, "note: %s\n", printable(note).c_str());
}

}  // namespace litevm::tools
