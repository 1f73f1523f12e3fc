#include "core/allocator.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <new>

#include "core/check.h"
#include "core/poison.h"

namespace litevm {
namespace {

// A block serves requests down to a quarter of its size, so that a small result which the caller
// keeps does not pin a large block.
constexpr size_t kMostSlack = 4;
constexpr size_t kGradesOfSlack = 16;
// No machine has this much, and rounding such a size up cannot overflow.
constexpr size_t kLargestBlock = SIZE_MAX >> (sizeof(size_t) == 8 ? 24 : 1);

// The lowest grade that holds `size`. The first 16 are one kAlignment apart.
size_t grade_of(size_t size) {
  const size_t units = (std::max<size_t>(size, 1) - 1) / kAlignment;
  const size_t shift = std::max<size_t>(std::bit_width(units), 4) - 4;
  return 8 * shift + (units >> shift);
}

size_t capacity_of(size_t grade) {
  const size_t shift = std::max<size_t>(grade / 8, 1) - 1;
  return ((grade - 8 * shift + 1) << shift) * kAlignment;
}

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

void Allocator::Spares::put(Block block) noexcept {
  const size_t grade = grade_of(block.capacity);
  unpoison(block.data, sizeof(std::byte*));
  std::memcpy(block.data, &heads_[grade], sizeof(std::byte*));
  // The link stays readable, so that the leak checker can follow it.
  poison(block.data + sizeof(std::byte*), block.capacity - sizeof(std::byte*));
  heads_[grade] = block.data;
  end_ = std::max(end_, grade + 1);
  bytes_ += block.capacity;
}

Block Allocator::Spares::take(size_t first, size_t last) noexcept {
  for (size_t grade = first; grade <= last && grade < end_; ++grade) {
    if (heads_[grade] == nullptr) continue;
    const Block block{heads_[grade], capacity_of(grade)};
    std::memcpy(&heads_[grade], block.data, sizeof(std::byte*));
    bytes_ -= block.capacity;
    return block;
  }
  return {};
}

void Allocator::Spares::drop() noexcept {
  for (size_t grade = 0; bytes_ > 0; ++grade) {
    while (heads_[grade] != nullptr) free_block(take(grade, grade));
  }
  end_ = 0;
}

Allocator::~Allocator() {
  for (Spares& spares : spares_) spares.drop();
}

Block Allocator::allocate(size_t size, Lifetime lifetime) {
  const std::lock_guard lock(mutex_);
  const size_t room = budget_ - std::min(in_use_, budget_);
  LITEVM_CHECK_AS(Limit, size <= room,
                  "allocating {} bytes on top of {} would pass the memory limit of {}", size,
                  in_use_, budget_);
  is_between_calls_ = false;
  Block block;
  if (lifetime == Lifetime::Call && !closed_ && size <= kLargestBlock / 2) {
    const size_t grade = grade_of(size);
    block = used().take(grade, grade + kGradesOfSlack);
    if (block.data == nullptr) block = take_planned(grade);
    poison(block.data, block.capacity);
    unpoison(block.data, size);
  } else {
    block = allocate_block(size);
    --block.capacity;  // No grade has an odd capacity, so it will not be kept, nor upset the plan.
    ++system_allocations_;
  }
  in_use_ += block.capacity;
  peak_in_use_ = std::max(peak_in_use_, in_use_);
  return block;
}

Block Allocator::take_planned(size_t grade) {
  constexpr size_t kLongestPlan = 1 << 16;
  // While the call keeps to the plan, a roomier block is one that it will need later.
  const bool keeps_to_plan = planned_ < plan_.size() && plan_[planned_] == grade;
  if (!keeps_to_plan && planned_ < kLongestPlan) {
    plan_.resize(planned_);
    plan_.push_back(static_cast<uint16_t>(grade));
  }
  ++planned_;
  const Block block = waiting().take(grade, keeps_to_plan ? grade : grade + kGradesOfSlack);
  if (block.data != nullptr) return block;
  // A tensor that grows in a loop never fits an earlier block, so those must not pile up.
  const size_t spare = used().bytes() + waiting().bytes();
  if (spare / kMostSlack > peak_in_use_ || spare + in_use_ + capacity_of(grade) > budget_) {
    for (Spares& spares : spares_) spares.drop();
  }
  ++system_allocations_;
  return allocate_block(capacity_of(grade));
}

void Allocator::free(Block block) noexcept {
  const std::lock_guard lock(mutex_);
  in_use_ -= block.capacity;
  if (closed_ || block.capacity % 2 != 0) return free_block(block);
  (is_between_calls_ ? waiting() : used()).put(block);
}

void Allocator::trim() noexcept {
  const std::lock_guard lock(mutex_);
  waiting().drop();
  used_index_ = 1 - used_index_;
  planned_ = 0;
  is_between_calls_ = true;
}

void Allocator::close() noexcept {
  const std::lock_guard lock(mutex_);
  closed_ = true;
  for (Spares& spares : spares_) spares.drop();
}

size_t Allocator::bytes_in_use() const {
  const std::lock_guard lock(mutex_);
  return in_use_;
}

size_t Allocator::system_allocations() const {
  const std::lock_guard lock(mutex_);
  return system_allocations_;
}

}  // namespace litevm
