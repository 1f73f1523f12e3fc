#include "core/budget.h"

#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <unordered_set>
#include <utility>

#include "core/allocator.h"
#include "core/object.h"
#include "core/tensor_impl.h"
#include "core/value_walk.h"

namespace litevm {
namespace {

// Charges are gathered up to this, so that most cost one addition.
constexpr uint64_t kBatch = 1 << 16;
// An audit reads all that is alive, so this share of the limit is charged between two.
constexpr uint64_t kAuditsPerLimit = 8;

thread_local Budget* current = nullptr;

uint64_t machine_memory() {
  static const uint64_t bytes =
      static_cast<uint64_t>(sysconf(_SC_PHYS_PAGES)) * static_cast<uint64_t>(sysconf(_SC_PAGESIZE));
  return bytes;
}

[[noreturn]] void refuse_memory(uint64_t bytes) {
  fail(ErrorKind::Limit, "holding {} bytes would pass the memory limit of {}", bytes,
       Budget::memory());
}

}  // namespace

void Limits::set(std::string_view name, double value) {
  using Member = std::pair<std::string_view, uint64_t Limits::*>;
  static constexpr Member kMembers[] = {{"memory", &Limits::memory},
                                        {"call_depth", &Limits::call_depth},
                                        {"nesting", &Limits::nesting},
                                        {"decompressed", &Limits::decompressed},
                                        {"instructions", &Limits::instructions},
                                        {"registers", &Limits::registers}};
  const Member* const member = std::ranges::find(kMembers, name, &Member::first);
  LITEVM_CHECK_AS(Argument, name == "time" || member != std::end(kMembers),
                  "there is no limit '{}', only time, memory, call_depth, nesting, decompressed, "
                  "instructions and registers",
                  name);
  LITEVM_CHECK_AS(Argument, value > 0, "the limit '{}' must be more than 0", name);
  if (name == "time") {
    time = value;
    return;
  }
  LITEVM_CHECK_AS(Argument, value == std::floor(value), "the limit '{}' must be whole", name);
  LITEVM_CHECK_AS(Argument, name != "nesting" || value <= kMaxValueDepth,
                  "the limit 'nesting' may be at most {}", kMaxValueDepth);
  this->*member->second = value < 0x1p64 ? static_cast<uint64_t>(value) : UINT64_MAX;
}

uint64_t bytes_of_item(const Value& item) {
  return sizeof(Value) + (item.is_tensor() ? sizeof(TensorImpl) : 0);
}

uint64_t bytes_held(std::span<const Value> roots) {
  uint64_t bytes = 0;
  // A short string that is held many times costs less to count again than to remember.
  std::unordered_set<const void*> seen;
  walk(roots, Objects::Enter, [&](const Value& part) {
    bytes += bytes_of_item(part);
    if (part.kind() >= ValueKind::List) bytes += kBytesOfHeader;
    if (part.is_list())
      bytes += (part.as_list().items().capacity() - part.as_list().size()) * sizeof(Value);
    if (part.is_dict()) bytes += part.as_dict().size() * kBytesOfHeader;
    if (part.is_str() &&
        (part.as_str().size() < kBytesOfHeader || seen.insert(&part.as_str()).second))
      bytes += kBytesOfHeader / 2 + part.as_str().size();
  });
  return bytes;
}

Budget::Budget(const Limits& limits, const Cancellation* cancellation, const Allocator* tensors,
               uint64_t* held)
    : outer_(std::exchange(current, this)),
      limits_(limits),
      timing_{.cancellation = cancellation},
      tensors_(tensors),
      held_(held != nullptr ? *held : own_held_),
      batch_(std::min(kBatch, limits.memory / kAuditsPerLimit)) {
  // Any more would overflow the clock.
  constexpr double kLongest = 1e9;
  if (limits.time < kLongest) {
    const std::chrono::duration<double> time(std::max(limits.time, 0.0));
    timing_.deadline = std::chrono::steady_clock::now() +
                       std::chrono::duration_cast<std::chrono::steady_clock::duration>(time);
  }
}

Budget::~Budget() {
  held_ += unsettled_;
  current = outer_;
}

const Limits& Budget::limits() {
  static constexpr Limits kDefaults;
  return current != nullptr ? current->limits_ : kDefaults;
}

size_t Budget::memory() {
  return static_cast<size_t>(std::min<uint64_t>({limits().memory, machine_memory(), SIZE_MAX}));
}

Resources Budget::timing() {
  return current != nullptr ? current->timing_ : Resources();
}

void Budget::charge(uint64_t bytes) {
  Budget* const budget = current;
  if (budget == nullptr) return;
  if (bytes < budget->batch_ - budget->unsettled_) [[likely]] {
    budget->unsettled_ += bytes;
    return;
  }
  budget->settle(bytes);
}

void Budget::settle(uint64_t bytes) {
  check_time();
  check_fits(bytes);
  const uint64_t limit = memory();
  const uint64_t elements = tensors_ != nullptr ? tensors_->bytes_in_use() : 0;
  since_audit_ += unsettled_ + bytes;
  held_ += std::exchange(unsettled_, 0);
  if (held_ + elements + bytes > limit) {
    if (auditor_ != nullptr && was_audited_ && since_audit_ < limit / kAuditsPerLimit) {
      held_ += bytes;
      return;
    }
    if (auditor_ != nullptr) held_ = auditor_->audit();
    was_audited_ = true;
    since_audit_ = 0;
    if (held_ + elements + bytes > limit) refuse_memory(held_ + elements + bytes);
  }
  held_ += bytes;
}

void Budget::check_fits(uint64_t bytes) {
  if (current != nullptr && bytes > memory()) refuse_memory(bytes);
}

void Budget::check_time() {
  if (current != nullptr) Context(current->timing_).check_deadline();
}

const Auditor* Budget::set_auditor(const Auditor* auditor) {
  return current != nullptr ? std::exchange(current->auditor_, auditor) : nullptr;
}

}  // namespace litevm
