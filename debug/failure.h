// Turns a failed instruction into an error that says where in the author's model it happened.
#pragma once

#include <litevm/error.h>

#include <vector>

#include "bytecode/unit.h"

namespace litevm {

struct CallSite {
  const Function* function;
  const Instruction* instruction;
};

struct Failure {
  std::vector<CallSite> calls;  // Outermost first. The last is the instruction that failed.
  std::vector<Value> inputs;    // That instruction's.
};

Error locate(const Error& error, const Unit& unit, const Failure& failure);

}  // namespace litevm
