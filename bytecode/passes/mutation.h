// Finds what a model may change in place: which of its stored values, and which of its registers'.
//
// Values that may share memory, or hold one another, are put in one class, ignoring the order of
// instructions. A class is mutable if anything in it is written, or can be reached by the caller,
// who may write it. Merging too much costs only speed.
#pragma once

#include <unordered_set>
#include <vector>

#include "bytecode/passes/freeze.h"
#include "bytecode/unit.h"

namespace litevm {

// The stored tensors and containers that calls may change. Each Module needs its own copy of these;
// the rest can be folded, packed and shared.
class MutableState {
 public:
  // The answer to give without analysis.
  static MutableState everything();

  MutableState() = default;
  // `written` may be changed, with all that they hold.
  MutableState(const Unit& unit, std::span<const Value> written);

  // Whether neither the value nor anything inside it can change. Never true of a script object.
  // A container that the unit did not yet hold must have been made of stable values.
  bool is_stable(const Value& value) const;
  // The operand's value, if it is a constant that is stable; otherwise null.
  const Value* stable_value(const Unit& unit, Operand operand) const;

 private:
  bool is_everything_ = false;
  std::unordered_set<const void*> unstable_;  // Storages and containers.
};

struct Mutations {
  MutableState state;
  // By function, then by register: whether the value in it may be changed or may escape.
  std::vector<std::vector<bool>> registers;
};

Mutations find_mutations(const Unit& unit, const FrozenAttributes& frozen);

}  // namespace litevm
