// What a call may do besides giving its results, worked out from its schema and its row's traits.
#pragma once

#include "bytecode/unit.h"

namespace litevm {

class CallEffects {
 public:
  // A missing operator may do anything.
  CallEffects(const Unit& unit, const Instruction& call);

  // It writes nothing, and the same inputs always give the same results.
  bool is_pure() const;
  bool writes(size_t input) const;
  // The inputs and results for which these hold may end up sharing memory, or holding one another.
  bool shares_input(size_t input) const;
  bool shares_result(size_t result) const;

 private:
  const Operator* callee_;
  bool is_training_ = false;
};

// Whether a value of this type can be, or can hold, something that can be changed in place.
bool can_be_mutable(const Type& type);

}  // namespace litevm
