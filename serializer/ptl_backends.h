// The modules of a .ptl that were lowered with to_backend.
//
// Their code makes an object of the backend's class and calls methods that PyTorch implements in
// C++. Here those become functions of the unit. `compile` runs at load, so it only stores what it
// is given, as a delegate that each Module then has its backend make ready.
#pragma once

#include <set>
#include <string>

#include "bytecode/unit.h"

namespace litevm {

// The backend whose class this is. Empty for any other type.
inline std::string_view backend_of_class(const Type& type) {
  constexpr std::string_view kPrefix = "__torch__.torch.classes.__backends__.";
  const std::string_view name = type.name();
  return name.starts_with(kPrefix) ? name.substr(kPrefix.size()) : std::string_view();
}

std::set<std::string> backends_of_ptl(const Unit& unit);

// Whether the unit has any such class.
bool add_backend_methods(Unit& unit);

}  // namespace litevm
