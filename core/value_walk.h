// Visiting everything inside a value. A file can build values that are deep, shared or cyclic, so
// nothing may recurse into one without a limit.
#pragma once

#include <litevm/value.h>

#include <span>

#include "core/function_ref.h"

namespace litevm {

// For the few jobs that must recurse, such as printing or copying.
constexpr int kMaxValueDepth = 200;

// What Python's id() is for a tensor, container or object; null for anything else.
const void* identity_of(const Value& value);

// Visits what a list, tuple or dict holds directly, keys included. Other values hold nothing.
void for_each_item(const Value& value, FunctionRef<void(const Value&)> visit);

// The same, and an object's slots and saved state.
void for_each_part(const Value& value, FunctionRef<void(const Value&)> visit);

enum class Objects : bool { Skip, Enter };

// Visits the roots and all that they hold, each container once, without recursion.
void walk(std::span<const Value> roots, Objects objects, FunctionRef<void(const Value&)> visit);
inline void walk(const Value& root, Objects objects, FunctionRef<void(const Value&)> visit) {
  walk(std::span(&root, 1), objects, visit);
}

}  // namespace litevm
