// Convolution as a matrix product whose rows are read in place, through pointers into the image.
#pragma once

#include "ops/kernels/convolution.h"

namespace litevm::kernels {

// Lines in which each tap reads `run_length` floats for each group.
struct TapSource {
  Lines lines;
  Windows windows;
  int64_t run_length;
  const float* zeros;  // What a tap in the padding reads.

  int64_t taps() const { return windows.y.kernel * windows.x.kernel; }
};

// With few input channels, a pointer for each tap would cost more than its arithmetic. In a copy of
// the image whose lines have their padding, a whole row of taps is a single run.
struct PaddedLines {
  PaddedLines(const FilterShape& shape, const Windows& windows);

  // Copies a line of the batch, channels-last, between margins of zeros.
  void copy(Images input, int64_t line, float* to) const;
  // For copies that start at `data`, of which there are `kept`.
  TapSource source(const float* data, int64_t kept, const float* zeros) const;

  Windows windows;
  int64_t channels;
  int64_t line_length;
};

// The most pixels that multiply_pixels should be given at once.
int64_t pixels_per_block(const FilterShape& shape);

// Computes some output pixels on this thread. `output` is the first one's, and `runs` has room for
// a pointer for each tap of each.
void multiply_pixels(const PackedFilter& filter, const TapSource& source, Range pixels,
                     const float** runs, const Output& output);

void convolve_direct(const Context& context, const PackedFilter& filter, const Windows& windows,
                     Images input, const Output& output);

}  // namespace litevm::kernels
