// A shorthand for the tables of products and factorisations.
#pragma once

#include "core/op_table.h"

namespace litevm::linalg {

// Adds an `out` form whose destinations must have the dtypes of the results.
constexpr OpRow exact(OpRow row, std::string_view overload = "out") {
  return row.out(overload).with(Trait::ExactOut);
}

}  // namespace litevm::linalg
