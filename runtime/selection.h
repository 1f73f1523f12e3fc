// Which rows a Selection keeps.
//
// A Selection is read as a set of keys, and each row has the keys that keep it. A selective build
// finds the rows' keys in ops/index.txt, and cmake/Selection.cmake makes the same set from its
// list.
#pragma once

#include <litevm/selection.h>

#include <set>

#include "core/registry.h"

namespace litevm {

// The names of its forms come first, starting with its own. The keys that are not names are
// "always", "pte" and "quantized".
std::vector<std::string> keys_of(const OpRow& row);
// Its name, then the key that stands for it in a list that does not give classes.
std::vector<std::string> keys_of(const ClassRow& row);

// The built-in operators that a build made for `selection` would have.
Registry selected_registry(const Selection& selection);

// Of an operator that is missing: whether this build's list or `selection` does not name it. One
// that is named is missing from litevm itself.
bool is_left_out(const std::string& name, const std::optional<Selection>& selection);

// Throws ErrorKind::Load if such a build would not read a file of that format.
void require_format(const Selection& selection, std::string_view format);
// Or if it could not run delegates of these backends.
void require_backends(const Selection& selection, const std::set<std::string>& backends);

// The operators that have no row, because lowering turns them into something else.
std::vector<std::string> lowered_only_names(const std::optional<Selection>& selection = {});

}  // namespace litevm
