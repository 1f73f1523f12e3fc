// The debug records of an ExecuTorch program: the Python stack at which each instruction was
// traced.
#pragma once

#include "debug/debug_info.h"

namespace litevm {

class StackTraces final : public DebugInfo {
 public:
  // Gives the frames, outermost first, for a method's name and an instruction's origin.
  using Reader = std::function<std::vector<SourceFrame>(std::string_view, uint32_t)>;
  explicit StackTraces(Reader read);

  bool explain(ErrorSite& site, const Function& function,
               const Instruction& instruction) const override;

 private:
  Reader read_;
};

}  // namespace litevm
