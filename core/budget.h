// Holds one load or one call to its Limits, in code that has no Context: parsers and containers.
//
// Tensors are metered exactly, by the Allocator. Strings and containers are only charged as they
// are made. Once the charges pass the limit, an audit finds how much of that is still alive.
#pragma once

#include <litevm/limits.h>

#include <span>

#include "core/context.h"

namespace litevm {

class Value;

class Auditor {
 public:
  // The bytes in the strings and containers that can still be reached.
  virtual uint64_t audit() const = 0;

 protected:
  ~Auditor() = default;
};

// What a string, a container or an entry of a dict takes beside its content.
constexpr uint64_t kBytesOfHeader = 96;

// The bytes in these values, less their tensors' elements.
uint64_t bytes_held(std::span<const Value> roots);
// What an item adds to a container. A tensor may be a view that nothing else holds.
uint64_t bytes_of_item(const Value& item);

// Applies to the thread that makes it, until it goes or another is made.
class Budget {
 public:
  // All of these must outlive it. `held` carries the charges from one call of a Module to the next.
  explicit Budget(const Limits& limits, const Cancellation* cancellation = nullptr,
                  const Allocator* tensors = nullptr, uint64_t* held = nullptr);
  Budget(const Budget&) = delete;
  Budget& operator=(const Budget&) = delete;
  ~Budget();

  // Without a Budget these give the defaults, and the rest do nothing.
  static const Limits& limits();
  static size_t memory();
  static Resources timing();  // Only its deadline and cancellation are set.

  // These three throw ErrorKind::Limit or Cancelled. Charging also looks at the time now and then.
  static void charge(uint64_t bytes);
  static void check_fits(uint64_t bytes);
  static void check_time();

  // Without one, nothing is taken to have been freed. Returns the one before.
  static const Auditor* set_auditor(const Auditor* auditor);

 private:
  void settle(uint64_t bytes);

  Budget* outer_;
  const Limits& limits_;
  Resources timing_;
  const Allocator* tensors_;
  const Auditor* auditor_ = nullptr;
  uint64_t own_held_ = 0;
  uint64_t& held_;
  uint64_t batch_;
  uint64_t unsettled_ = 0;
  uint64_t since_audit_ = 0;
  bool was_audited_ = false;
};

}  // namespace litevm
