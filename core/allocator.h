// A Module's memory: counts it against a budget, and keeps freed blocks for the next tensor.
//
// Activations die and are born in the same sizes call after call, so after the first call they
// come from blocks that are already mapped and often still in cache.
#pragma once

#include <litevm/ref.h>

#include <cstddef>
#include <cstdint>
#include <map>
#include <mutex>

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
  struct Spare {
    std::byte* data;
    bool used_in_this_call;
  };
  void drop_spares() noexcept;

  mutable std::mutex mutex_;
  std::multimap<size_t, Spare> spares_;  // By capacity.
  size_t budget_;
  size_t in_use_ = 0;
  size_t peak_in_use_ = 0;
  size_t spare_bytes_ = 0;
  size_t system_allocations_ = 0;
  bool closed_ = false;
};

}  // namespace litevm
