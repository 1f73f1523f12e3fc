// The matrix products under every convolution and linear layer.
//
// The right-hand matrix is packed into panels of a few vectors' width. The left-hand one is never
// copied: each of its rows is a few runs of floats, found through a table of pointers.
#pragma once

#include <litevm/system.h>

#include "ops/kernels/output.h"
#include "ops/kernels/window.h"

namespace litevm::kernels {

// The rows of one register tile, on every target.
constexpr int64_t kTileRows = 6;

// How a target packs a matrix: full panels, then one that is padded only to whole vectors.
struct PanelShape {
  int64_t lanes;
  int64_t width;

  int64_t count(int64_t columns) const { return divide_up(columns, width); }
  int64_t padded(int64_t columns) const { return round_up(columns, lanes); }
  Range columns_of(int64_t panel, int64_t columns) const {
    return {panel * width, std::min((panel + 1) * width, columns)};
  }
};

PanelShape panel_shape(SimdTarget target);

// output[row][column] := bias[column] + the sum over run and i of
//     runs[run * rows + row][offset + i] * weights[run * run_length + i][column]
struct PanelProduct {
  const float* const* runs;
  int64_t rows;
  int64_t run_count;
  int64_t run_length;
  int64_t offset;
  const float* weights;  // One panel. The memory after it is prefetched, as it is usually next.
  const float* bias;     // Padded like the panel.
  int64_t columns;
  Output output;
  int64_t output_stride;
};

void multiply_panel(SimdTarget target, const PanelProduct& product);

// result[row] := the dot product of `vector` and that row of a matrix that is not packed.
void multiply_vector(SimdTarget target, const float* matrix, int64_t rows, int64_t row_stride,
                     const float* vector, int64_t length, float* result);

}  // namespace litevm::kernels
