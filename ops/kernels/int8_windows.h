// Presents the windows of an int8 convolution as the rows of a matrix product.
//
// Where it can, it points into the input, or into one padded copy of it. Otherwise it gathers each
// block of windows. For Pairs a copy is int16, less the zero point.
#pragma once

#include <optional>

#include "ops/kernels/int8_product.h"
#include "ops/kernels/scratch.h"

namespace litevm::kernels {

class Int8Windows {
 public:
  // Makes the padded copy, if there is to be one. No block may have more than `most_rows`.
  Int8Windows(const Context& context, const PackedInt8Filter& filter, const Int8Matrices& matrices,
              const Int8Input& input, int64_t most_rows);

  // The value that stands for zero in the rows.
  int32_t zero_point() const { return zero_point_; }

  // The windows of some output pixels. They last until `worker` asks again.
  Int8Rows rows(Range pixels, int64_t group, size_t worker) const;

 private:
  enum class Source : uint8_t { Input, Padded, Gathered };

  Source choose_source() const;
  void pad(const Context& context);
  void aim_at_image(const std::byte* image, Range pixels, const std::byte** rows) const;

  const PackedInt8Filter& filter_;
  const Int8Matrices& matrices_;
  const Int8Input& input_;
  int32_t zero_point_;
  int64_t pixel_bytes_;
  int64_t height_;  // Of the image that the rows point into.
  int64_t width_;
  Source source_;
  Scratch<const std::byte*> pointers_;
  Scratch<int64_t> offsets_;
  int64_t spans_ = 1;
  std::optional<Scratch<std::byte>> copy_;
};

}  // namespace litevm::kernels
