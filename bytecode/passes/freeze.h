// Freezing: finds the attributes that no method rebinds, so that reads of them can be constants.
//
// A model reaches each weight through a chain of GetAttr instructions. Once the weight is a
// constant, later passes can fold it and pack it ahead of the first run.
//
// This settles only which value a slot holds. Whether that value changes in place, as in
// `self.cache[0].add_(x)`, which contains no SetAttr at all, is the question that mutation.h
// answers.
#pragma once

#include <set>
#include <unordered_map>
#include <vector>

#include "bytecode/unit.h"

namespace litevm {

class FrozenAttributes {
 public:
  explicit FrozenAttributes(const Unit& unit);

  // The functions that can run once loading is over: methods, targets of interface calls, and
  // the __getstate__ that saving calls.
  const std::vector<uint32_t>& live_functions() const { return live_functions_; }
  // Every object that exists when loading ends.
  const std::vector<Value>& objects() const { return objects_; }

  // The one object that `self` can be, or null.
  const Value* self_of(const Function& function) const;
  // What the slot always holds, or null.
  const Value* read(const Value& object, uint32_t slot) const;

 private:
  void find_instances(const Unit& unit);
  void find_rebound_slots(const Unit& unit, const Function& function);

  std::vector<uint32_t> live_functions_;
  std::vector<Value> objects_;
  // By class; None if there may be several.
  std::unordered_map<std::string, Value> sole_instances_;
  std::set<std::pair<const Object*, uint32_t>> rebound_;  // A null object stands for every object.
  bool gave_up_ = false;
};

}  // namespace litevm
