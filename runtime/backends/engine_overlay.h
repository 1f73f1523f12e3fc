// Gives an engine the layers that it takes. Use it only if LITEVM_HAS_DIAGNOSTICS.
#pragma once

#include <litevm/engine.h>

#include "bytecode/passes/overlay.h"

namespace litevm::backends {

class EngineOverlay final : public Overlay {
 public:
  // Throws ErrorKind::Load if there is no such engine, or if it cannot run here.
  explicit EngineOverlay(const std::string& backend);

  std::string label() const override { return backend_ + ": "; }
  bool covers(std::string_view name) const override;
  std::unique_ptr<PreparedOp> prepare(std::string_view name, Context& context,
                                      KnownArguments arguments,
                                      const Epilogue& epilogue) const override;

 private:
  std::string backend_;
  std::shared_ptr<Engine> engine_;
};

}  // namespace litevm::backends
