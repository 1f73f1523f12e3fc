// The operators that only lowered ExecuTorch code calls, to do what the memory plan did.
//
// They are in no registry of the build: no file can name them, and no operator list need.
#pragma once

#include <string_view>

#include "core/registry.h"

namespace litevm::pte {

const Registry& intrinsics();

inline bool is_intrinsic(std::string_view name) {
  return name.starts_with("litevm::");
}

}  // namespace litevm::pte
