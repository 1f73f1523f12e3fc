// A few freed objects of one class, kept by each thread for its next ones.
#pragma once

#include <array>
#include <cstddef>
#include <new>

#include "core/poison.h"

namespace litevm {

template <class T>
class Recycler {
 public:
  static void* allocate() {
    Shelf& shelf = shelf_;
    if (shelf.count == 0) return ::operator new(sizeof(T));
    void* object = shelf.objects[--shelf.count];
    unpoison(object, sizeof(T));
    return object;
  }

  static void free(void* object) noexcept {
    Shelf& shelf = shelf_;
    if (shelf.count == shelf.room) [[unlikely]] {
      if (shelf.was_opened) return ::operator delete(object);
      open();
    }
    poison(object, sizeof(T));
    shelf.objects[shelf.count++] = object;
  }

 private:
  // It has no destructor, since objects may be freed after their thread's destructors have run.
  struct Shelf {
    std::array<void*, 8> objects;
    size_t count;
    size_t room;
    bool was_opened;
  };

  struct Closer {
    ~Closer() {
      while (shelf_.count > 0) ::operator delete(allocate());
      shelf_.room = 0;
    }
  };

  static void open() noexcept {
    static thread_local const Closer closer;
    shelf_.room = shelf_.objects.size();
    shelf_.was_opened = true;
  }

  static inline thread_local constinit Shelf shelf_{};
};

}  // namespace litevm
