// A Module's memory: counts it against a budget, and plans which block serves which tensor.
//
// Within a call, a freed block serves the next request that it fits. The blocks that one call ended
// up needing, in the order in which it needed them, are the plan for the next. A call with the same
// shapes therefore makes the same choices, and asks the system for nothing.
#pragma once

#include <litevm/ref.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <mutex>
#include <vector>

#include "core/block.h"

namespace litevm {

// Straight from the system. Throws ErrorKind::Limit.
Block allocate_block(size_t size);
void free_block(Block block) noexcept;

// Thread-safe, because a returned tensor may be freed anywhere.
class Allocator final : public detail::Counted {
 public:
  explicit Allocator(size_t budget = SIZE_MAX) : budget_(budget) {}
  ~Allocator() override;

  Block allocate(size_t size, Lifetime lifetime);
  void free(Block block) noexcept;

  // Ends a call: gives back the blocks that it never used.
  void trim() noexcept;
  // Stops keeping blocks, for when the Module has gone but tensors it returned have not.
  void close() noexcept;

  size_t bytes_in_use() const;
  size_t system_allocations() const;

 private:
  // Free blocks by grade, which is a size rounded up to three bits after the first.
  class Spares {
   public:
    void put(Block block) noexcept;
    // The smallest and most recent of those up to grade `last`, or none.
    Block take(size_t first, size_t last) noexcept;
    void drop() noexcept;
    size_t bytes() const { return bytes_; }

   private:
    std::array<std::byte*, 8 * 64> heads_{};  // Each block starts with a pointer to the next.
    size_t end_ = 0;                          // No grade from here on has any.
    size_t bytes_ = 0;
  };

  Block take_planned(size_t grade);
  Spares& used() { return spares_[used_index_]; }
  Spares& waiting() { return spares_[1 - used_index_]; }

  mutable std::mutex mutex_;
  // Those that this call has used, and those that are waiting for it.
  std::array<Spares, 2> spares_;
  size_t used_index_ = 0;
  std::vector<uint16_t> plan_;  // Grades.
  size_t planned_ = 0;          // How many of them this call has reached.
  bool is_between_calls_ = false;
  size_t budget_;
  size_t in_use_ = 0;
  size_t peak_in_use_ = 0;
  size_t system_allocations_ = 0;
  bool closed_ = false;
};

}  // namespace litevm
