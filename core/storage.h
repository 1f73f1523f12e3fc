// The bytes behind one or more tensors.
#pragma once

#include <litevm/ref.h>

#include <atomic>
#include <cstddef>
#include <memory>

#include "core/allocator.h"

namespace litevm {

using detail::Ref;

class Storage final : public detail::Counted {
 public:
  // Memory from `allocator`, or from the system if that is null. Not initialised.
  static Ref<Storage> allocate(size_t size, Allocator* allocator = nullptr,
                               Lifetime lifetime = Lifetime::Call);
  // Memory that belongs to a file or to the caller, kept alive by `owner` if there is one.
  static Ref<Storage> borrow(void* data, size_t size, std::shared_ptr<void> owner);
  ~Storage() override;

  std::byte* data() const { return block_.data; }
  template <class T>
  T* as() const {
    return reinterpret_cast<T*>(block_.data);
  }
  size_t size() const { return size_; }
  bool is_borrowed() const { return block_.capacity == 0; }

  // Takes over the memory of `bigger`, which is how every view of a resized tensor sees it.
  void grow_into(Ref<Storage> bigger) noexcept;
  // The app may now hold a pointer to the memory, so growing must not free it.
  void expose() { is_exposed_ = true; }

 private:
  Storage() = default;

  Block block_;
  size_t size_ = 0;
  Ref<Allocator> allocator_;
  std::shared_ptr<void> owner_;
  std::atomic<bool> is_exposed_ = false;
  Ref<Storage> outgrown_;
};

}  // namespace litevm
