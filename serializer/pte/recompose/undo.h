// Lets a buffer be updated early, though a call that fails before its write-back must not change
// it.
//
// `save` records the part of a buffer that is about to be written. The record puts that part back
// when it is released, as every register is when a call fails, unless `keep` has been called on it.
#pragma once

#include <string_view>

#include "core/registry.h"

namespace litevm::pte {

// It takes the tensor and the indices of an index_put.
constexpr std::string_view kSave = "litevm::save";
// Saves all of a view, and then copies a tensor of the same shape into it.
constexpr std::string_view kOverwrite = "litevm::overwrite";
constexpr std::string_view kKeep = "litevm::keep";

// Like the intrinsics, these are in no registry of the build.
const Registry& undo_operators();

}  // namespace litevm::pte
