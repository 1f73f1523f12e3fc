// The fixed list of globals that a pickle may name, and what calling each one makes.
#pragma once

#include <litevm/value.h>

#include "serializer/unpickler.h"

namespace litevm {

bool is_script_class(std::string_view name);
bool is_allowed_global(std::string_view name);

Value call_global(const std::string& name, const Value& arguments, const PickleHooks& hooks);

// From a persistent id: an empty tensor that carries the storage and its dtype.
Tensor load_storage(const Tuple& id, const PickleHooks& hooks);

}  // namespace litevm
