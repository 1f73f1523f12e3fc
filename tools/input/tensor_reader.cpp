#include "tools/input/tensor_reader.h"

#include <algorithm>

#include "tools/failure.h"
#include "tools/input/dtypes.h"
#include "tools/input/fitted_image.h"
#include "tools/input/npy.h"
#include "tools/input/sizes.h"
#include "tools/npy_format.h"

namespace litevm::tools {
namespace {

constexpr std::string_view kRandomPrefix = "randn:";

}  // namespace

bool TensorReader::names_tensor(const std::string& word) {
  std::error_code ignored;
  const std::filesystem::file_status status = std::filesystem::status(word, ignored);
  return word.starts_with(kRandomPrefix) || (exists(status) && !is_directory(status));
}

Tensor TensorReader::read(const std::string& word) {
  return concerning(word, [&] {
    return word.starts_with(kRandomPrefix) ? random_normal(word.substr(kRandomPrefix.size()))
                                           : read_file(word);
  });
}

Tensor TensorReader::read_file(const std::string& path) const {
  InputFile file(path);
  if (file.starts_with(kNpyMagic)) return read_npy(file);
  if (is_image(file))
    return expected_ ? read_fitted_image(file, image_, *expected_) : read_image(file, image_);
  if (file.starts_with("PK")) {
    fail("expected one array, got a zip such as .npz or .pt: save the array with numpy.save");
  }
  fail("expected a .npy, JPEG or PNG file, got {}",
       file.read(1).empty() ? "an empty file" : "a file of another kind");
}

Tensor TensorReader::random_normal(std::string_view sizes) {
  const auto shape = expected_ && sizes.empty() ? expected_->sizes : parse_sizes(sizes, 'x');
  if (!shape) fail("expected a shape such as randn:1x3x224x224");
  Tensor tensor = Tensor::empty(*shape);
  std::normal_distribution<float> normal;
  const DType dtype = expected_dtype().value_or(DType::Float32);
  std::generate_n(tensor.data<float>(), tensor.numel(), [&] {
    const float number = normal(random_);
    // Whole numbers are mostly indices and masks, for which 0 and 1 are safe.
    return holds_fractions(dtype) ? number : static_cast<float>(number > 0);
  });
  return tensor.to(dtype);
}

}  // namespace litevm::tools
