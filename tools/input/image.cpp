#include "tools/input/image.h"

#include <stb_image.h>

#include <algorithm>
#include <cmath>

#include "tools/failure.h"
#include "tools/input/image_chunks.h"

namespace litevm::tools {
namespace {

constexpr std::string_view kJpegMagic = "\xFF\xD8\xFF";
constexpr std::string_view kPngMagic = "\x89PNG\r\n\x1A\n";
constexpr size_t kLargestFile = size_t{512} << 20;
constexpr int64_t kMostPixels = int64_t{1} << 28;

struct Extent {
  int64_t height;
  int64_t width;
};

void check_pixel_count(Extent extent) {
  if (extent.height > kMostPixels / extent.width) {
    fail("{}x{} is over the limit of {} pixels", extent.height, extent.width, kMostPixels);
  }
}

// Decoded pixels, seen upright and without alpha.
class Picture {
 public:
  explicit Picture(std::string_view file) {
    const int orientation = file.starts_with(kPngMagic) ? check_png(file) : check_jpeg(file);
    const auto* const bytes = reinterpret_cast<const stbi_uc*>(file.data());
    const int size = static_cast<int>(file.size());
    int width = 0;
    int height = 0;
    int stored_channels = 0;
    if (stbi_info_from_memory(bytes, size, &width, &height, &stored_channels) == 0) {
      fail("the image's header is damaged, or describes a size or kind that cannot be decoded");
    }
    check_pixel_count({height, width});
    channels_ = stored_channels <= 2 ? 1 : 3;
    samples_.reset(
        stbi_load_16_from_memory(bytes, size, &width, &height, &stored_channels, channels_));
    if (!samples_) {
      const char* const reason = stbi_failure_reason();
      fail("the image is damaged or cut short ({})", reason != nullptr ? reason : "no details");
    }
    extent_ = {height, width};
    row_step_ = width;
    orient(orientation);
  }

  Extent extent() const { return extent_; }
  int64_t channels() const { return channels_; }

  // One of the `wanted` channels of a pixel, from 0 to 1.
  double at(int64_t y, int64_t x, int64_t channel, int64_t wanted) const {
    constexpr double kWhite = UINT16_MAX;
    const stbi_us* pixel =
        samples_.get() + (origin_ + y * row_step_ + x * column_step_) * channels_;
    if (channels_ == 1) return pixel[0] / kWhite;
    if (wanted == 3) return pixel[channel] / kWhite;
    return (0.299 * pixel[0] + 0.587 * pixel[1] + 0.114 * pixel[2]) / kWhite;  // ITU-R BT.601
  }

 private:
  void orient(int orientation) {
    if (orientation >= 5) {
      std::swap(extent_.height, extent_.width);
      std::swap(row_step_, column_step_);
    }
    const auto mirror = [&](int64_t& step, int64_t size) {
      origin_ += (size - 1) * step;
      step = -step;
    };
    const int corner = (orientation - 1) % 4;  // Where the first pixel belongs, clockwise.
    if (corner == 1 || corner == 2) mirror(column_step_, extent_.width);
    if (corner == 2 || corner == 3) mirror(row_step_, extent_.height);
  }

  std::unique_ptr<stbi_us, void (*)(void*)> samples_{nullptr, stbi_image_free};
  int channels_ = 0;
  Extent extent_{};
  int64_t origin_ = 0;
  int64_t row_step_ = 0;
  int64_t column_step_ = 1;
};

Extent resized(Extent from, std::span<const int64_t> sizes) {
  if (sizes.empty()) return from;
  if (sizes.size() == 2) return {sizes[0], sizes[1]};
  const int64_t shorter = std::min(from.height, from.width);
  return {sizes[0] * from.height / shorter, sizes[0] * from.width / shorter};
}

Extent cropped(Extent from, std::span<const int64_t> sizes) {
  if (sizes.empty()) return from;
  if (sizes.front() > from.height || sizes.back() > from.width) {
    fail("cannot crop {}x{} from an image of {}x{}: --resize it first", sizes.front(), sizes.back(),
         from.height, from.width);
  }
  return {sizes.front(), sizes.back()};
}

// The source pixels along one axis that make one pixel of the result.
struct Taps {
  int64_t first = 0;
  std::vector<double> weights;

  template <class Source>
  double blend(Source source) const {
    double sum = 0;
    int64_t index = first;
    for (const double weight : weights) sum += weight * source(index++);
    return sum;
  }
};

// Taps for the middle `kept` pixels of an axis that is resized `from` one length `to` another. The
// filter is a triangle, widened when shrinking so that every source pixel counts.
std::vector<Taps> bilinear_taps(int64_t from, int64_t to, int64_t kept) {
  const double scale = static_cast<double>(from) / static_cast<double>(to);
  const double reach = std::max(scale, 1.0);
  // Halves round to even, as in torchvision's center_crop.
  double position = std::nearbyint(static_cast<double>(to - kept) / 2) + 0.5;
  std::vector<Taps> axis(kept);
  for (Taps& taps : axis) {
    const double centre = scale * position++;
    taps.first = std::max<int64_t>(std::llround(centre - reach), 0);
    const int64_t end = std::min<int64_t>(std::llround(centre + reach), from);
    double total = 0;
    for (int64_t index = taps.first; index < end; ++index) {
      const double distance = std::abs(static_cast<double>(index) + 0.5 - centre);
      total += taps.weights.emplace_back(std::max(1 - distance / reach, 0.0));
    }
    for (double& weight : taps.weights) weight /= total;
  }
  return axis;
}

double for_channel(const std::vector<double>& values, int64_t channel, double otherwise) {
  return values.empty() ? otherwise : values[values.size() == 1 ? 0 : channel];
}

}  // namespace

bool is_image(InputFile& file) {
  return file.starts_with(kJpegMagic) || file.starts_with(kPngMagic);
}

Tensor read_image(InputFile& file, const ImageOptions& options) {
  const Picture picture(file.read_rest(kLargestFile));
  const Extent source = picture.extent();
  const Extent scaled = resized(source, options.resize);
  const Extent result = cropped(scaled, options.crop);
  check_pixel_count(result);
  const std::vector<Taps> rows = bilinear_taps(source.height, scaled.height, result.height);
  const std::vector<Taps> columns = bilinear_taps(source.width, scaled.width, result.width);

  const int64_t channels = options.channels.value_or(picture.channels());
  Tensor tensor = Tensor::empty({1, channels, result.height, result.width});
  float* out = tensor.data<float>();
  for (int64_t channel = 0; channel < channels; ++channel) {
    const double mean = for_channel(options.mean, channel, 0);
    const double deviation = for_channel(options.deviation, channel, 1);
    for (const Taps& row : rows) {
      for (const Taps& column : columns) {
        const double value = row.blend([&](int64_t y) {
          return column.blend([&](int64_t x) { return picture.at(y, x, channel, channels); });
        });
        *out++ = static_cast<float>((value - mean) / deviation);
      }
    }
  }
  return tensor;
}

}  // namespace litevm::tools
