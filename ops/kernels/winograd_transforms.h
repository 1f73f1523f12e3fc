// The ways into and out of Winograd's domain, for tiles of 2x2 or 4x4 outputs.
#pragma once

#include <litevm/system.h>

#include "ops/kernels/output.h"
#include "ops/kernels/window.h"

namespace litevm::kernels {

// Values in the domain: [point][tile][channel].
struct TilePoints {
  float* data;
  int64_t point_stride;
  int64_t tile_stride;
};

// Tiles are numbered row by row through the batch. The first of `tiles` is tile 0 of `points`.
struct WinogradTransforms {
  // From [tap][count] to [point][count]. `count` is a whole number of vectors.
  void (*filter)(const float* taps, int64_t count, float* points);
  void (*input)(const Windows& windows, Range tiles, const float* image, int64_t channels,
                TilePoints points);
  // Writes the first `columns` of the output's `channels`. Returns whether every sum was finite.
  bool (*output)(const Windows& windows, Range tiles, TilePoints points, const float* bias,
                 int64_t columns, const Output& output, int64_t channels);
};

WinogradTransforms winograd_transforms(SimdTarget target, int64_t tile_size);

}  // namespace litevm::kernels
