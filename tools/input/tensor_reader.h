// The tensors that a word of the command line can name: a file, or `randn:` and a shape.
#pragma once

#include <litevm/executorch.h>
#include <litevm/tensor.h>

#include <optional>
#include <random>
#include <string>

#include "tools/input/image.h"

namespace litevm::tools {

class TensorReader {
 public:
  TensorReader(ImageOptions image, uint64_t seed) : image_(std::move(image)), random_(seed) {}

  // Whether `word` starts with `randn:` or is the path of a file, whatever the file holds.
  static bool names_tensor(const std::string& word);

  // What the model's file says of the tensors read from now on. It decides what a word leaves open.
  void expect(std::optional<TensorInfo> input) { expected_ = std::move(input); }
  std::optional<DType> expected_dtype() const {
    return expected_ ? std::optional(expected_->dtype) : std::nullopt;
  }

  Tensor read(const std::string& word);

 private:
  Tensor read_file(const std::string& path) const;
  Tensor random_normal(std::string_view sizes);

  ImageOptions image_;
  std::optional<TensorInfo> expected_;
  std::mt19937_64 random_;
};

}  // namespace litevm::tools
