// The inside of a Module.
#pragma once

#include <litevm/module.h>

#include "runtime/instance.h"
#include "runtime/program_state.h"

namespace litevm {

struct Module::State {
  State(Program loaded, const ModuleOptions& options)
      : program(std::move(loaded)), instance(program.state_->executable, options) {}

  Program program;
  Instance instance;
};

}  // namespace litevm
