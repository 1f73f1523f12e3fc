// The object that a program's methods belong to. It holds what lasts from one call to the next.
#pragma once

#include <map>
#include <string>

#include "serializer/pte/data_store.h"

namespace litevm::pte {

constexpr std::string_view kRootClass = "Program";

class Attributes {
 public:
  explicit Attributes(DataStore& data);

  const Value& root() const { return root_; }

  // Each gives the slot. Buffers that are shared have one slot for each place, dtype and shape.
  enum class Sharing : bool { Own, BetweenMethods };
  uint32_t add_buffer(const TensorSpec& spec, Sharing sharing);
  uint32_t add_delegate(const DelegateSpec& spec);

 private:
  uint32_t add(std::string name, Value value);

  DataStore& data_;
  Value root_;
  std::map<std::string, uint32_t> shared_slots_;
};

}  // namespace litevm::pte
