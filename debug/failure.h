// Says where in the author's model an instruction is, and turns a failed one into a report.
#pragma once

#include <litevm/error.h>

#include <span>
#include <vector>

#include "bytecode/unit.h"
#include "debug/debug_info.h"
#include "debug/module_paths.h"

namespace litevm {

// One live frame.
struct CallSite {
  const Function* function;
  const Instruction* instruction;
  Value self;
};

// From the debug records if there are any, and otherwise from the instruction's weights.
std::string module_path_at(const CallSite& site, std::span<const Value> inputs,
                           const DebugInfo* debug, const ModulePaths& modules);

struct Failure {
  std::vector<CallSite> calls;  // Outermost first. The last is the instruction that failed.
  std::vector<Value> inputs;    // That instruction's.
};

// `debug` is null for a file with no debug records.
Error locate(const Error& error, const Unit& unit, const DebugInfo* debug, const Failure& failure);

}  // namespace litevm
