// Runs verified register code.
#pragma once

#include <litevm/module.h>

#include <memory>
#include <span>
#include <vector>

#include "bytecode/unit.h"
#include "core/context.h"
#include "debug/debug_info.h"

namespace litevm {

class Profiler;

// Any may be null.
struct Instruments {
  const DebugInfo* debug = nullptr;
  const Observer* observer = nullptr;
  Profiler* profiler = nullptr;
};

// Keeps each function that it has run in the form that runs; see vm/routine.h. It runs one call at
// a time, and holds none of that call's values afterwards.
class Interpreter {
 public:
  // `constants` stands in for unit.constants: each Module has its own copy of those that can
  // change. Both must outlive the interpreter, and the code must stay as it is.
  Interpreter(const Unit& unit, std::span<const Value> constants);
  ~Interpreter();

  // `arguments` start with `self`. An Error that leaves here says where in the model it arose.
  Value run(Context& context, const Function& function, std::vector<Value> arguments,
            Instruments instruments = {});

 private:
  class Machine;
  std::unique_ptr<Machine> machine_;
};

}  // namespace litevm
