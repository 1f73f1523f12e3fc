// `==` and `<` between the items of lists.
#pragma once

#include <litevm/value.h>

#include "core/context.h"

namespace litevm::builtins {

// For two numbers, strings or tensors. A tensor must have one element.
bool are_equal(const Value& a, const Value& b);

// A stable sort of numbers, strings, tensors of one element, or tuples of those. NaN counts as the
// largest number. If it throws, the items are as they were.
void sort_items(const Context& context, std::vector<Value>& items, bool descending);

}  // namespace litevm::builtins
