#include "core/allocator.h"

#include <algorithm>
#include <new>

#include "core/check.h"

namespace litevm {
namespace {

// The system allocator is as quick as we are for anything smaller.
constexpr size_t kSmallestSpare = 1024;
// A block serves requests down to this fraction of its size, so that a small result which the
// caller keeps does not pin a large block.
constexpr size_t kMostSlack = 4;
// No machine has this much, and rounding such a size up cannot overflow.
constexpr size_t kLargestBlock = SIZE_MAX >> (sizeof(size_t) == 8 ? 24 : 1);

}  // namespace

Block allocate_block(size_t size) {
  const size_t capacity = std::max(kAlignment, (size + kAlignment - 1) / kAlignment * kAlignment);
  void* data = size <= kLargestBlock
                   ? ::operator new(capacity, std::align_val_t(kAlignment), std::nothrow)
                   : nullptr;
  LITEVM_CHECK_AS(Limit, data != nullptr, "out of memory: cannot allocate {} bytes", size);
  return {static_cast<std::byte*>(data), capacity};
}

void free_block(Block block) noexcept {
  ::operator delete(block.data, std::align_val_t(kAlignment));
}

Allocator::~Allocator() {
  drop_spares();
}

Block Allocator::allocate(size_t size, Lifetime lifetime) {
  const std::lock_guard lock(mutex_);
  LITEVM_CHECK_AS(Limit, size <= budget_ - std::min(in_use_, budget_),
                  "allocating {} bytes on top of {} would pass the memory limit of {}", size,
                  in_use_, budget_);
  Block block;
  const auto spare = spares_.lower_bound(size);
  if (lifetime == Lifetime::Call && spare != spares_.end() && spare->first / kMostSlack <= size) {
    block = {spare->second.data, spare->first};
    spare_bytes_ -= block.capacity;
    spares_.erase(spare);
  } else {
    // A tensor that grows in a loop never fits an earlier block, so those must not pile up.
    if (spare_bytes_ / kMostSlack > peak_in_use_) drop_spares();
    block = allocate_block(size);
    ++system_allocations_;
  }
  in_use_ += block.capacity;
  peak_in_use_ = std::max(peak_in_use_, in_use_);
  return block;
}

void Allocator::free(Block block) noexcept {
  const std::lock_guard lock(mutex_);
  in_use_ -= block.capacity;
  if (closed_ || block.capacity < kSmallestSpare) return free_block(block);
  try {
    // Ahead of its equals, so that the block most recently in cache is the next one out.
    spares_.emplace_hint(spares_.lower_bound(block.capacity), block.capacity,
                         Spare{block.data, true});
    spare_bytes_ += block.capacity;
  } catch (const std::bad_alloc&) {
    free_block(block);
  }
}

void Allocator::trim() noexcept {
  const std::lock_guard lock(mutex_);
  for (auto spare = spares_.begin(); spare != spares_.end();) {
    if (std::exchange(spare->second.used_in_this_call, false)) {
      ++spare;
      continue;
    }
    free_block({spare->second.data, spare->first});
    spare_bytes_ -= spare->first;
    spare = spares_.erase(spare);
  }
}

void Allocator::close() noexcept {
  const std::lock_guard lock(mutex_);
  closed_ = true;
  drop_spares();
}

size_t Allocator::bytes_in_use() const {
  const std::lock_guard lock(mutex_);
  return in_use_;
}

size_t Allocator::system_allocations() const {
  const std::lock_guard lock(mutex_);
  return system_allocations_;
}

void Allocator::drop_spares() noexcept {
  for (const auto& [capacity, spare] : spares_) free_block({spare.data, capacity});
  spares_.clear();
  spare_bytes_ = 0;
}

}  // namespace litevm
