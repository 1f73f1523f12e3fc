// A Device is held as its name, such as "cpu" or "cuda:1".
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace litevm::builtins {

struct DeviceName {
  // Throws unless PyTorch knows such a device.
  explicit DeviceName(std::string_view name);

  std::string_view type;
  size_t type_code = 0;  // PyTorch's number for the type.
  std::optional<int64_t> index;
};

}  // namespace litevm::builtins
