// A damaged file ends in a result or a message. The sanitizers see anything worse.

#include <doctest/doctest.h>

#include <cstdio>
#include <cstdlib>
#include <random>

#include "tests/fuzz/targets.h"

namespace litevm::fuzz {
namespace {

const Target& target_named(std::string_view name) {
  for (const Target& target : targets()) {
    if (target.name == name) return target;
  }
  throw std::invalid_argument("no target " + std::string(name));
}

// Most fields are small numbers, so most changes are small too.
void damage(std::string& bytes, std::mt19937& random) {
  for (uint32_t count = 1 + random() % 3; count > 0; --count) {
    size_t at = random() % bytes.size();
    if (random() % 2 != 0) at -= at % 4;
    const auto old = static_cast<uint8_t>(bytes[at]);
    const std::array<uint64_t, 6> choices{old + 1U, old - 1U, 0, 255, random() % 16, random()};
    bytes[at] = static_cast<char>(choices[random() % choices.size()]);
  }
  if (random() % 32 == 0) bytes.erase(random() % bytes.size(), 1 + random() % 8);
}

TEST_CASE("copies of each format with a few bytes changed") {
  const char* const asked = std::getenv("LITEVM_DAMAGED_COPIES");
  const int copies = asked != nullptr ? std::stoi(asked) : 3000;
  for (const char* format : {"run", "flatbuffer", "pte", "ptd"}) {
    const Target& target = target_named(format);
    const std::vector<std::string> seeds = target.seeds();
    int results = 0;
    for (int copy = 0; copy < copies / 4; ++copy) {
      CAPTURE(format);
      CAPTURE(copy);
      std::mt19937 random(copy);
      std::string bytes = seeds[static_cast<size_t>(copy) % seeds.size()];
      damage(bytes, random);
      results += feed(target, std::as_bytes(std::span(bytes))) ? 1 : 0;
    }
    std::printf("%s: %d results and %d messages\n", format, results, copies / 4 - results);
    CHECK(results > 0);
  }
}

TEST_CASE("what the fuzzer has found") {
  for (const auto& entry : std::filesystem::directory_iterator(LITEVM_FIXTURES "/findings")) {
    if (!entry.is_directory()) continue;
    for (const auto& finding : std::filesystem::directory_iterator(entry)) {
      CAPTURE(finding.path());
      CHECK_NOTHROW(
          feed(target_named(entry.path().filename().string()), Source::file(finding).bytes()));
    }
  }
}

}  // namespace
}  // namespace litevm::fuzz
