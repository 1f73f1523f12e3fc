// A file or pipe that is read from start to end. Its errors leave the path to the caller.
#pragma once

#include <cstdio>
#include <filesystem>
#include <memory>
#include <string>
#include <string_view>

namespace litevm::tools {

class InputFile {
 public:
  explicit InputFile(const std::filesystem::path& path);

  // Consumes nothing.
  bool starts_with(std::string_view prefix);
  // Fewer bytes at the end of the file. Memory grows with what arrives, so `count` may be a lie.
  std::string read(size_t count);
  std::string read_rest(size_t limit);

 private:
  void fill(size_t count);

  std::unique_ptr<std::FILE, int (*)(std::FILE*)> file_;
  std::string unread_;
};

// The unsigned integer in up to eight bytes.
uint64_t integer_in(std::string_view bytes, bool big_endian);

}  // namespace litevm::tools
