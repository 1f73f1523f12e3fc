#include "core/storage.h"

#include <sys/mman.h>
#include <unistd.h>

#include "core/allocator.h"
#include "core/recycler.h"

namespace litevm {

Storage::Storage() = default;

void* Storage::operator new(size_t /*size*/) {
  return Recycler<Storage>::allocate();
}

void Storage::operator delete(void* object) noexcept {
  Recycler<Storage>::free(object);
}

Ref<Storage> Storage::allocate(size_t size, Allocator* allocator, Lifetime lifetime) {
  Ref<Storage> storage = Ref<Storage>::adopt(new Storage());
  if (allocator != nullptr) {
    storage->block_ = allocator->allocate(size, lifetime);
    allocator->retain();
    storage->allocator_ = Ref<Allocator>::adopt(allocator);
  } else {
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
  const size_t offset = static_cast<const std::byte*>(first) - data();
  const size_t begin = offset / page * page;
  madvise(data() + begin, offset + size - begin, MADV_DONTNEED);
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
