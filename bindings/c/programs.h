// A loaded model, as C holds it.
#pragma once

#include <litevm/c_api.h>
#include <litevm/program.h>

struct litevm_program {
  litevm::Program program;
};
