// Running instructions at load.
//
// A call might never have reached them, so the work is rationed: whatever is too large, or comes
// after the ration is spent, is left to the call.
#pragma once

#include <optional>
#include <vector>

#include "bytecode/unit.h"

namespace litevm {

class Evaluator {
 public:
  Evaluator(Context& context, const Unit& unit) : context_(context), unit_(unit) {}

  Context& context() const { return context_; }

  // The results of a structural instruction or a pure call. Nothing if it is neither, or if it
  // throws: then the instruction must stay, to throw when and if it is reached.
  std::optional<std::vector<Value>> evaluate(const Instruction& instruction, KnownArguments inputs);

 private:
  bool admit(const Operator* callee, KnownArguments inputs);

  Context& context_;
  const Unit& unit_;
  double ration_ = 1 << 30;  // In tensor elements.
};

}  // namespace litevm
