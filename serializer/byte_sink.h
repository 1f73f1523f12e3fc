// Where a model is written: to memory, or to a file that is replaced whole or not at all.
#pragma once

#include <cstdint>
#include <filesystem>
#include <span>
#include <vector>

#include "core/function_ref.h"

namespace litevm {

class ByteSink {
 public:
  virtual ~ByteSink() = default;
  // `offset` is at most the size so far: a zip goes back to complete each header.
  virtual void write_at(uint64_t offset, std::span<const std::byte> bytes) = 0;
};

std::vector<std::byte> write_to_memory(FunctionRef<void(ByteSink&)> write);

// Writes beside the target and renames over it, so that whoever has the old file open or mapped
// keeps it. A symbolic link is followed, and an existing file's permissions are kept.
void replace_file(const std::filesystem::path& path, FunctionRef<void(ByteSink&)> write);

}  // namespace litevm
