// The ways to present what a method returned. docs/command-line.md defines the formats.
#pragma once

#include <litevm/value.h>

#include <optional>
#include <string>
#include <vector>

namespace litevm::tools {

// Every tensor in `value`, depth first. Refuses a value that is cyclic, or too deep or large to
// write out, so call it before the functions below, which recurse freely.
std::vector<Tensor> tensors_in(const Value& value);

// Abridged, for a person.
void print_summary(const Value& value);

// Whole, for a program.
void print_json(const Value& value);
// A non-finite number becomes "nan", "inf" or "-inf", with the quotes.
std::string json_number(double number);

// The `count` best classes in each row of `scores`.
void print_top(const Tensor& scores, size_t count,
               const std::optional<std::vector<std::string>>& labels, bool as_json);

}  // namespace litevm::tools
