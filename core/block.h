// A piece of memory, as an allocator hands it out.
#pragma once

#include <cstddef>
#include <cstdint>

namespace litevm {

class Allocator;

constexpr size_t kAlignment = 64;

struct Block {
  std::byte* data = nullptr;  // Aligned to kAlignment.
  size_t capacity = 0;
};

enum class Lifetime : uint8_t {
  Call,     // Activations and scratch, which may be given a roomier block that is at hand.
  Program,  // Packed weights, which would hold the spare room for ever.
};

}  // namespace litevm
