// Runs verified register code.
#pragma once

#include <litevm/module.h>

#include <span>
#include <vector>

#include "bytecode/unit.h"
#include "core/context.h"
#include "debug/debug_info.h"

namespace litevm {

constexpr size_t kMaxCallDepth = 1000;

// Either may be null.
struct Instruments {
  const DebugInfo* debug = nullptr;
  const Observer* observer = nullptr;
};

// `constants` stands in for unit.constants: each Module has its own copy of those that can change.
// `arguments` start with `self`. An Error that leaves here says where in the model it arose.
Value interpret(Context& context, const Unit& unit, std::span<const Value> constants,
                const Function& function, std::vector<Value> arguments,
                Instruments instruments = {});

}  // namespace litevm
