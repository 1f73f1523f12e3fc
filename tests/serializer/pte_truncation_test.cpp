#include "tests/support/helpers.h"

namespace litevm::testing {
namespace {

using Bytes = std::vector<std::byte>;

Bytes read(const std::filesystem::path& path) {
  const Source source = Source::file(path);
  return {source.bytes().begin(), source.bytes().end()};
}

TEST_CASE("a program or its data that is cut short is refused") {
  const Bytes program = read(LITEVM_FIXTURES "/pte/net.pte");
  for (size_t size = 0; size < program.size(); size += 7)
    CHECK_ERROR(Program::load(Source::memory({program.data(), size})), "cannot load");

  const Source external = Source::file(LITEVM_FIXTURES "/pte/net_external.pte");
  const Bytes data = read(LITEVM_FIXTURES "/pte/net_external.ptd");
  for (size_t size = 0; size < data.size(); size += 7) {
    CHECK_ERROR(Program::load(external, {.external_data = {Source::memory({data.data(), size})}}),
                "cannot take data from the buffer");
  }
}

}  // namespace
}  // namespace litevm::testing
