// A model's submodules, and the size of their weights.
#pragma once

#include <litevm/inspect.h>

#include <span>
#include <vector>

namespace litevm {

// Of all the tensors inside these values, each storage counted once.
size_t count_weight_bytes(std::span<const Value> values);

// Depth first. A container that several modules hold counts for the first.
std::vector<SubmoduleInfo> list_modules(const Value& root);

}  // namespace litevm
