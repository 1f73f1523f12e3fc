// The matrix products under every convolution and linear layer.
//
// The right-hand matrix is packed into panels of a few vectors' width. The left-hand one is never
// copied: each of its rows is a few runs of floats, found through a table of pointers.
#pragma once

#include <litevm/system.h>

#include "ops/kernels/output.h"
#include "ops/kernels/window.h"

namespace litevm::kernels {

// A number of rows that the commonest register tile divides, on every target.
constexpr int64_t kTileRows = 6;

// How a target cuts a matrix into panels of whole vectors, the last of them padded. Their widths
// are nearly equal, since a narrow panel would leave the multipliers waiting.
struct PanelShape {
  int64_t lanes;
  int64_t usual_vectors;
  int64_t width;  // Of the widest.

  int64_t count(int64_t columns) const {
    const int64_t vectors = divide_up(columns, lanes);
    return std::max(vectors / usual_vectors, divide_up(vectors * lanes, width));
  }
  int64_t padded(int64_t columns) const { return round_up(columns, lanes); }
  Range columns_of(int64_t panel, int64_t columns) const {
    const Range vectors = even_part(divide_up(columns, lanes), count(columns), panel);
    return {vectors.begin * lanes, std::min(vectors.end * lanes, columns)};
  }
};

PanelShape panel_shape(SimdTarget target);

// Floats to bring into cache while a product is under way. They must exist: asking for a page that
// is not mapped costs a walk of the page tables every time, and can triple the product's time.
struct Prefetch {
  Prefetch() = default;
  Prefetch(const float* first, int64_t count)
      : address(reinterpret_cast<uintptr_t>(first)), bytes(count * int64_t{sizeof(float)}) {}

  Prefetch share(int64_t index, int64_t shares) const {
    Prefetch part = *this;
    part.bytes = quotient(bytes, shares);
    part.address += index * part.bytes;
    return part;
  }

  uintptr_t address = 0;
  int64_t bytes = 0;
};

// output[row][column] := bias[column] + the sum over run and i of
//     runs[run * rows + row][offset + i] * weights[run * run_length + i][column]
struct PanelProduct {
  const float* const* runs;
  int64_t rows;
  int64_t run_count;
  int64_t run_length;
  int64_t offset;
  const float* weights;  // One panel, or some of its rows.
  const float* bias;     // Padded like the panel. Null: add to what the output holds.
  int64_t columns;
  Output output;
  int64_t output_stride;
  Prefetch upcoming{};
  // More products of the same shape, each that much further on in the runs, weights and output.
  // They take no curve.
  struct Batch {
    int64_t count = 1;
    int64_t offset_step = 0;
    int64_t weight_step = 0;
    int64_t output_step = 0;
  } batch{};
};

void multiply_panel(SimdTarget target, const PanelProduct& product);

}  // namespace litevm::kernels
