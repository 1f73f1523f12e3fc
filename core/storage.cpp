#include "core/storage.h"

#include <sys/mman.h>
#include <unistd.h>

#include <utility>

#include "core/allocator.h"
#include "core/budget.h"
#include "core/check.h"
#include "core/recycler.h"

namespace litevm {

Storage::Storage() = default;

void* Storage::operator new(size_t /*size*/) {
  return Recycler<Storage>::allocate();
}

void Storage::operator delete(void* object) noexcept {
  Recycler<Storage>::free(object);
}

Ref<Storage> Storage::allocate(uint64_t size, Allocator* allocator, Lifetime lifetime) {
  LITEVM_CHECK_AS(Limit, std::in_range<ptrdiff_t>(size), "cannot allocate {} bytes", size);
  Ref<Storage> storage = Ref<Storage>::adopt(new Storage());
  if (allocator != nullptr) {
    storage->block_ = allocator->allocate(size, lifetime);
    allocator->retain();
    storage->allocator_ = Ref<Allocator>::adopt(allocator);
  } else {
    Budget::charge(size);
    storage->block_ = allocate_block(size);
  }
  storage->size_ = size;
  return storage;
}

Ref<Storage> Storage::borrow(void* data, size_t size, std::shared_ptr<void> owner) {
  Ref<Storage> storage = Ref<Storage>::adopt(new Storage());
  storage->block_.data = static_cast<std::byte*>(data);
  storage->size_ = size;
  storage->owner_ = std::move(owner);
  return storage;
}

Ref<Storage> Storage::borrow_mapping(void* data, size_t size, std::shared_ptr<void> owner) {
  Ref<Storage> storage = borrow(data, size, std::move(owner));
  storage->matches_file_ = true;
  return storage;
}

Ref<Storage> Storage::part_of(Ref<Storage> whole, size_t offset, size_t size) {
  Ref<Storage> storage = borrow(whole->data() + offset, size, nullptr);
  storage->whole_ = std::move(whole);
  return storage;
}

void Storage::drop_pages(const void* first, size_t size) const noexcept {
  if (whole_) return whole_->drop_pages(first, size);
  if (!matches_file_) return;
  static const auto page = static_cast<size_t>(sysconf(_SC_PAGESIZE));
  // Part of a file may start within a page, all of which is mapped.
  const auto address = reinterpret_cast<uintptr_t>(first);
  const size_t lead = address % page;
  madvise(reinterpret_cast<void*>(address - lead), lead + size, MADV_DONTNEED);
}

Storage::~Storage() {
  if (allocator_) {
    allocator_->free(block_);
  } else if (!is_borrowed()) {
    free_block(block_);
  }
}

void Storage::grow_into(Ref<Storage> bigger) noexcept {
  std::swap(block_, bigger->block_);
  std::swap(size_, bigger->size_);
  std::swap(allocator_, bigger->allocator_);
  std::swap(owner_, bigger->owner_);
  std::swap(whole_, bigger->whole_);
  if (!is_exposed_.exchange(false)) return;
  bigger->outgrown_ = std::move(outgrown_);
  outgrown_ = std::move(bigger);
}

}  // namespace litevm
