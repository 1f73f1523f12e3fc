// The backends of this process. Call these only if LITEVM_HAS_DIAGNOSTICS.
#pragma once

#include <litevm/engine.h>

#include <string_view>

namespace litevm::backends {

constexpr std::string_view kNative = "native";
constexpr std::string_view kReference = "reference";
constexpr std::string_view kAuto = "auto";

// Null for the two that are built in, and for an unknown name.
std::shared_ptr<Engine> find_engine(const std::string& name);

// Each says why the backend cannot be used, or is empty.
std::string describe_absence(const std::string& name);
std::string describe_unsupported_cpu(const std::string& name);

}  // namespace litevm::backends
