// A backend's prepare hooks, which are tried before those of the operators themselves.
#pragma once

#include <string>

#include "core/hooks.h"

namespace litevm {

class Overlay {
 public:
  // How the description of each chain that it takes starts: "xnnpack: ".
  virtual std::string label() const = 0;
  // Whether it has a hook for this "name.overload".
  virtual bool covers(std::string_view name) const = 0;
  // As a PrepareHook. A chain that it has begun ends at the first epilogue that it declines.
  virtual std::unique_ptr<PreparedOp> prepare(std::string_view name, Context& context,
                                              KnownArguments arguments,
                                              const Epilogue& epilogue) const = 0;

 protected:
  ~Overlay() = default;
};

}  // namespace litevm
