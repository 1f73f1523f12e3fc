#include "tools/input/fitted_image.h"

#include <algorithm>
#include <cmath>

#include "tools/input/dtypes.h"

namespace litevm::tools {
namespace {

// The dimensions of the [1, C, H, W] tensor that an image is read as.
enum Axis : uint8_t { Batch, Channels, Height, Width };
using Layout = std::vector<Axis>;

// Which of those each of the input's dimensions is, or nothing if it does not look like an image.
Layout layout_of(const std::vector<int64_t>& sizes) {
  const auto fits = [](Axis axis, int64_t size) {
    if (axis == Channels) return size == 1 || size == 3;
    return axis == Batch || (size >= 1 && size <= kLongestImageSide);
  };
  for (const Layout& layout :
       {Layout{Batch, Channels, Height, Width}, Layout{Batch, Height, Width, Channels},
        Layout{Channels, Height, Width}, Layout{Height, Width, Channels}}) {
    if (std::equal(layout.begin(), layout.end(), sizes.begin(), sizes.end(), fits)) return layout;
  }
  return {};
}

void complete(ImageOptions& options, const TensorInfo& input, const Layout& layout) {
  const auto size = [&](Axis axis) {
    return input.sizes[std::find(layout.begin(), layout.end(), axis) - layout.begin()];
  };
  if (!options.channels) options.channels = size(Channels);
  if (!options.crop.empty()) return;
  // The file does not say which dimensions may vary, so only the bound is sure to fit.
  if (options.resize.empty()) {
    options.resize = {size(Height), size(Width)};
  } else if (options.resize.size() == 1 && !input.is_dynamic) {
    options.crop = {size(Height), size(Width)};
  }
}

Tensor arranged(const Tensor& image, const Layout& layout) {
  std::vector<int64_t> shape;
  std::vector<int64_t> strides;
  for (const Axis axis : layout) {
    shape.push_back(image.size(axis));
    strides.push_back(image.stride(axis));
  }
  return image.view_with(shape, strides, image.offset()).contiguous();
}

// `image` is contiguous, and is overwritten.
Tensor as_bytes(const Tensor& image) {
  for (float& value : std::span(image.data<float>(), static_cast<size_t>(image.numel())))
    value = std::clamp(std::round(value * 255), 0.0F, 255.0F);
  return image.to(DType::UInt8);
}

}  // namespace

Tensor read_fitted_image(InputFile& file, ImageOptions options, const TensorInfo& input) {
  const Layout layout = layout_of(input.sizes);
  if (!layout.empty()) complete(options, input, layout);
  Tensor image = read_image(file, options);
  if (!layout.empty()) image = arranged(image, layout);
  if (holds_fractions(input.dtype)) return image.to(input.dtype);
  const bool is_normalised = !options.mean.empty() || !options.deviation.empty();
  return input.dtype == DType::UInt8 && !is_normalised ? as_bytes(image) : image;
}

}  // namespace litevm::tools
