#include <fstream>
#include <sstream>

#include "ops/builtin.h"
#include "runtime/selection.h"
#include "tests/support/helpers.h"

namespace litevm {
namespace {

std::string line_of(std::string kind, const std::vector<std::string>& keys) {
  for (const std::string& key : keys) kind += " " + key;
  return kind + "\n";
}

std::string index_of_tables() {
  std::string index =
      "# Each row of each table, with the keys that keep it in a selective build: see "
      "runtime/selection.h.\n"
      "# tests/runtime/index_test.cpp writes this file.\n";
  index += line_of("intrinsic", lowered_only_names());
  for (const auto& [name, table] : builtin_tables()) {
    index += text("table {}\n", name);
    for (const OpRow& row : table->operators) {
      index += row.has(Trait::ForQuantized) ? text("quantized {}\n", row.name())
                                            : line_of("operator", keys_of(row));
    }
    for (const ClassRow& row : table->classes) index += line_of("class", keys_of(row));
  }
  return index;
}

TEST_CASE("the index that selective builds read agrees with the tables") {
  const auto path =
      (std::filesystem::path(LITEVM_FIXTURES) / "../../ops/index.txt").lexically_normal();
  std::ostringstream committed;
  committed << std::ifstream(path).rdbuf();
  const std::string current = index_of_tables();
  const bool is_current = committed.str() == current;
  const auto fresh = std::filesystem::absolute("index.txt");
  if (!is_current) std::ofstream(fresh) << current;
  CHECK_MESSAGE(is_current,
                text("an operator has changed, so run: cp {} {}", fresh.string(), path.string()));
}

}  // namespace
}  // namespace litevm
