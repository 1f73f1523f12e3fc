// What a model needs of a build, and refusing it with everything that the build lacks.
#pragma once

#include <litevm/program.h>

#include <set>

#include "bytecode/unit.h"
#include "core/registry.h"

namespace litevm {

// Those of the objects that no __setstate__ builds. Sorted.
std::set<std::string> custom_classes_of(const Unit& unit, std::span<const Value> unbuilt_objects);

bool holds_quantized_tensors(const Unit& unit);

// Throws ErrorKind::Load unless the model's objects can be built. `missing_backends` is in words,
// and empty if there are none.
void require_for_building(const Unit& unit, std::span<const Value> unbuilt_objects,
                          const Registry& registry, const std::string& missing_backends);

// Throws ErrorKind::Load if a method cannot return without a missing operator or can reach one that
// a selection left out. Dead branches must have been folded away.
void require_for_running(const Unit& unit, const LoadOptions& options);

}  // namespace litevm
