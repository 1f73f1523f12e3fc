// Replacing a file whole or not at all, by writing beside it and then renaming.
#pragma once

#include <filesystem>

namespace litevm::tools {

class Replacement {
 public:
  explicit Replacement(const std::filesystem::path& destination);
  Replacement(const Replacement&) = delete;
  Replacement& operator=(const Replacement&) = delete;
  ~Replacement();

  // Where to write.
  const std::filesystem::path& partial() const { return partial_; }
  void commit() const { std::filesystem::rename(partial_, destination_); }

 private:
  std::filesystem::path destination_;
  std::filesystem::path partial_;
};

}  // namespace litevm::tools
