// The ways into and out of Winograd's domain, where a convolution is a matrix product at each
// point.
#pragma once

#include "ops/kernels/images.h"
#include "ops/kernels/output.h"

namespace litevm::kernels {

// Values in the domain: [point][tile][channel]. Points are numbered column by column.
struct TilePoints {
  float* data;
  int64_t point_stride;
  int64_t tile_stride;
};

// Part of a packed filter: `width` columns, a multiple of the lanes, of [input][9][panel_width].
struct FilterTaps {
  const float* data;
  int64_t panel_width;
  int64_t inputs;
  int64_t width;
};

// The first output of a tile. Tiles are numbered through the batch, line by line.
struct TileCorner {
  TileCorner(const Windows& windows, int64_t tile_size, int64_t tile) : size(tile_size) {
    const int64_t across = divide_up(windows.x.output, size);
    const int64_t down = divide_up(windows.y.output, size);
    image = tile / across / down;
    y = tile / across % down * size;
    x = tile % across * size;
  }

  // To a later tile of this line, or the first of the next.
  void advance(const Windows& windows, int64_t tiles = 1) {
    x += tiles * size;
    if (x < windows.x.output) return;
    x = 0;
    y += size;
    if (y < windows.y.output) return;
    y = 0;
    ++image;
  }

  int64_t pixel(const Windows& windows) const {
    return (image * windows.y.output + y) * windows.x.output + x;
  }

  int64_t size;
  int64_t image;
  int64_t y;
  int64_t x;
};

struct WinogradTransforms {
  // Makes one column of the filter's points: [point][input][width].
  void (*filter)(const FilterTaps& taps, int64_t column, float* points, int64_t point_stride);
  // `zeros` has one for each channel.
  void (*input)(const Windows& windows, Range tiles, const Lines& image, int64_t channels,
                const float* zeros, TilePoints points);
  // Writes `columns` of an image's `channels`, and leaves out the curve. Returns whether all the
  // sums were finite.
  bool (*output)(const Windows& windows, Range tiles, TilePoints points, const float* bias,
                 int64_t columns, const Output& output, int64_t channels);
};

WinogradTransforms winograd_transforms(SimdTarget target, int64_t tile_size);

}  // namespace litevm::kernels
