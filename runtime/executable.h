// Code that is ready to run, and the steps that make it so.
#pragma once

#include <litevm/program.h>

#include "bytecode/passes/mutation.h"
#include "bytecode/unit.h"
#include "core/function_ref.h"
#include "debug/debug_info.h"
#include "ops/builtin.h"
#include "serializer/model_file.h"

namespace litevm {

struct Executable {
  Unit unit;
  MutableState mutable_state;
  SimdTarget simd = SimdTarget::Portable;
  std::string backend;
  std::shared_ptr<const DebugInfo> debug;  // Null if the file has no debug records.
  LogCallback log;
  Limits limits;
  bool has_delegates = false;
  // For a format that says more about a method's arguments than their types. It may be empty.
  std::function<void(const Function& method, std::span<const Value> arguments)> check_arguments;
};

// Whether the passes run, which the backend may decide.
bool optimizes(const LoadOptions& options);

enum class MissingOperatorPolicy : bool { Refuse, Allow };

// Verifies the code, builds the objects that have only a saved state, and optimises. `source` is
// where the weights lie, if they come from one, and `registry` is what the code was lowered with.
Executable compile(Unit unit, std::span<const Value> unbuilt_objects, const LoadOptions& options,
                   MissingOperatorPolicy policy = MissingOperatorPolicy::Refuse,
                   std::shared_ptr<const DebugInfo> debug = {}, const Source* source = nullptr,
                   const Registry& registry = builtin_registry());

// Runs a step of loading within the options' limits. Whatever goes wrong in it, but for being
// cancelled, becomes an ErrorKind::Load that names the source.
void while_loading(const Source& source, FunctionRef<void()> step, const LoadOptions& options = {});

}  // namespace litevm
