// One level of what core/value_walk.h does to any depth.
#pragma once

#include <litevm/value.h>

#include "core/function_ref.h"

namespace litevm {

// Visits what a list, tuple or dict holds directly, keys included. Other values hold nothing.
inline void for_each_item(const Value& value, FunctionRef<void(const Value&)> visit) {
  if (value.is_dict()) {
    for (const auto& [key, item] : value.as_dict().items()) {
      visit(key);
      visit(item);
    }
  } else if (value.is_list() || value.is_tuple()) {
    for (const Value& item : value.is_list() ? value.as_list().items() : value.as_tuple().items())
      visit(item);
  }
}

}  // namespace litevm
