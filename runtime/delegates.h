// Joining a model's delegates to the backends that the app has registered.
//
// Call the last two only if LITEVM_HAS_DELEGATES, so that a selective build links none of it.
#pragma once

#include <litevm/selection.h>

#include <memory>
#include <optional>
#include <span>
#include <string>

#include "bytecode/unit.h"

namespace litevm {

// Of any one of the unit's delegates. Null if it has none.
const std::string* any_backend_of_pte(const Unit& unit);

// The backends that are absent or unavailable, in words that follow "the model needs". Empty if
// there are none. Throws ErrorKind::Load if `selection` leaves out the means to add them.
std::string describe_missing_backends(const Unit& unit, const std::optional<Selection>& selection);

// Has its backend make each delegate in a Module's values ready. They are destroyed with the
// result, last first. Throws ErrorKind::Load.
std::shared_ptr<void> start_delegates(const Value& root, std::span<const Value> constants);

}  // namespace litevm
