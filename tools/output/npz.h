// Writing NumPy archives, which are zips of .npy files.
#pragma once

#include <litevm/tensor.h>

#include <filesystem>
#include <span>
#include <string>

#include "tools/output/replacement.h"

namespace litevm::tools {

// Writes each tensor at once, beside the destination, which only commit() replaces.
class NpzWriter {
 public:
  explicit NpzWriter(const std::filesystem::path& path);
  NpzWriter(const NpzWriter&) = delete;
  NpzWriter& operator=(const NpzWriter&) = delete;
  ~NpzWriter();

  void add(const std::string& key, const Tensor& tensor);
  void commit();

 private:
  std::string subject_;
  Replacement file_;
  void* zip_ = nullptr;  // minizip's zipFile.
};

// Stores the tensors under the keys 0, 1, ...
void write_npz(const std::filesystem::path& path, std::span<const Tensor> tensors);

}  // namespace litevm::tools
