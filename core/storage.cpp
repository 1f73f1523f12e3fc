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

void Storage::swap_memory(Storage& other) noexcept {
  std::swap(block_, other.block_);
  std::swap(size_, other.size_);
  std::swap(allocator_, other.allocator_);
  std::swap(owner_, other.owner_);
}

}  // namespace litevm
