// The settings that an app gathers for loading, for making a module and for a call.
#pragma once

#include <litevm/backend.h>
#include <litevm/c_api.h>
#include <litevm/module.h>

#include <optional>

struct litevm_options {
  litevm::LoadOptions load;
  std::optional<size_t> threads;
  std::optional<uint64_t> seed;
  litevm::CallOptions call;
#if LITEVM_HAS_DIAGNOSTICS
  litevm::Wishes wishes;  // Without its own LoadOptions.
#endif
};
