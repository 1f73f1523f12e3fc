#include "core/storage.h"

namespace litevm {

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
  if (!is_exposed_.exchange(false)) return;
  bigger->outgrown_ = std::move(outgrown_);
  outgrown_ = std::move(bigger);
}

}  // namespace litevm
