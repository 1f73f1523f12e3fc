// Views of a model's bytes.
#pragma once

#include <litevm/program.h>

#include <span>
#include <string_view>

#include "core/storage.h"

namespace litevm {

inline std::string_view as_text(std::span<const std::byte> bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

inline std::string_view as_text(const Storage& storage) {
  return as_text({storage.data(), storage.size()});
}

struct SourceMemory {
  static const Ref<Storage>& of(const Source& source);
};

// Part of `source` as a tensor's storage: in place if it is aligned for any dtype, otherwise a
// copy.
inline Ref<Storage> storage_within(const Source& source, std::span<const std::byte> part) {
  if (reinterpret_cast<uintptr_t>(part.data()) % alignof(double) == 0) {
    const size_t offset = part.empty() ? 0 : part.data() - source.bytes().data();
    return Storage::part_of(SourceMemory::of(source), offset, part.size());
  }
  Ref<Storage> copy = Storage::allocate(part.size());
  std::copy(part.begin(), part.end(), copy->data());
  return copy;
}

}  // namespace litevm
