// Whether two backends gave the same result, but for rounding.
#pragma once

#include <litevm/value.h>

#include <string>

namespace litevm::backends {

// How they differ, or nothing. Each real number may be off by `tolerance` of the largest in its
// tensor, or by more in a 16-bit type.
std::string describe_disagreement(const Value& got, const Value& expected, double tolerance);

}  // namespace litevm::backends
