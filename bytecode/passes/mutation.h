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

  void add(std::span<const Value> values);
  // Whether neither the value nor anything inside it can change. Never true of a script object.
  bool is_stable(const Value& value) const;

 private:
  bool is_everything_ = false;
  std::unordered_set<const void*> changed_;  // Storages, lists and dicts.
};

struct Mutations {
  MutableState state;
  // By function, then by register: whether the value in it may be changed or may escape.
  std::vector<std::vector<bool>> registers;
};

Mutations find_mutations(const Unit& unit, const FrozenAttributes& frozen);

// Remembers is_stable() for each constant, since one list may be used by many instructions.
class StableConstants {
 public:
  StableConstants(const Unit& unit, const MutableState& state) : unit_(unit), state_(state) {}

  // The operand's value, if it is a constant that cannot change; otherwise null.
  const Value* value_of(Operand operand);

 private:
  const Unit& unit_;
  const MutableState& state_;
  std::unordered_map<uint32_t, bool> answers_;
};

}  // namespace litevm
