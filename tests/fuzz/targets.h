// What the fuzzer feeds. A target may throw litevm::Error, or for a tool's reader a runtime_error.
// Anything else that it does is a finding.
#pragma once

#include <litevm/program.h>

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace litevm::fuzz {

using Bytes = std::span<const std::byte>;

struct Target {
  std::string_view name;
  void (*run)(Bytes input);
  // Inputs to start from, made of our own fixtures.
  std::vector<std::string> (*seeds)();
  // Its input is a zip, whose records are changed and then packed again.
  bool mutates_records = false;
};

std::span<const Target> targets();
// Whether it ended in a result. Otherwise it ended in a message.
bool feed(const Target& target, Bytes input);

// Low enough that a search gets on.
Limits tight_limits();

// Loads a model, and calls each of its methods with plausible arguments.
void load_and_run(Bytes model, std::vector<Source> data, bool optimize);

void call_any_operator(Bytes input);
std::vector<std::string> operator_seeds();

// The contents of each fixture with that extension.
std::vector<std::string> fixtures(std::string_view extension);

}  // namespace litevm::fuzz
