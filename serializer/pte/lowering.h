// Lowers the methods of an ExecuTorch program to register code.
#pragma once

#include <map>
#include <set>

#include "bytecode/unit.h"
#include "serializer/pte/program_file.h"

namespace litevm::pte {

// What an argument must be, beyond its type.
struct InputRule {
  std::optional<TensorSpec> tensor;
  std::optional<Value> exported_value;  // The code holds for no other.
};

struct LoweredProgram {
  Unit unit;                                                  // It has not been verified.
  std::map<std::string, std::vector<InputRule>> input_rules;  // By method.
  std::set<std::string> named_operators;
  std::set<std::string> backends;
  std::set<std::string> missing_data;  // Zeros stand in for these.
};

struct LoweringOptions {
  std::span<const Source> external_data;
  bool recomposes = true;
};

LoweredProgram lower(const ProgramFile& file, std::span<const std::string> methods,
                     const Registry& registry, const LoweringOptions& options);

}  // namespace litevm::pte
