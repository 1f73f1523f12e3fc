// Gives the operators of an old file the meanings that they had when it was written.
#pragma once

#include "serializer/stack_code.h"

namespace litevm {

// The operator to call in place of `named`, in a file of that operator version.
StackOperator upgraded(StackOperator named, int64_t operator_version);

}  // namespace litevm
