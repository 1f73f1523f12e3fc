// The driver of every operator that reads or writes elements at positions held in a tensor.
//
// An operator describes its selection as a view plus a tensor of offsets. Making the offsets checks
// every index, so a bad one is found before anything is written, and a write cannot change an index
// that has been checked.
#pragma once

#include <litevm/tensor.h>

#include "core/context.h"
#include "core/shape.h"

namespace litevm::indexing {

// One indexed dimension.
struct IndexedAxis {
  size_t axis;
  int64_t size;
  int64_t stride;
  bool counts_from_end = false;        // Whether a negative index is allowed.
  ErrorKind error = ErrorKind::Index;  // What an index out of range raises.
};

// Element i of the selection is offsets[i] elements past element i of `base`.
struct Selection {
  Tensor base;     // A view of the indexed tensor, with stride 0 wherever an index decides.
  Tensor offsets;  // Broadcasts to the shape of `base`.
};

enum class Combine : uint8_t { Replace, Add, Multiply, Max, Min };

inline bool is_index_dtype(DType dtype) {
  return dtype == DType::Int64 || dtype == DType::Int32;
}

// Contiguous offsets that are all 0.
Tensor zero_offsets(const Context& context, IntSpan shape);
// Checks `indices`, which broadcast to `offsets`, and adds the distance that each stands for.
void add_offsets(const Context& context, const Tensor& offsets, const Tensor& indices,
                 const IndexedAxis& along);

// A new tensor of the selected elements, with the given strides.
Tensor take(const Context& context, const Selection& selection, IntSpan strides);
// `values` has the selection's dtype and broadcasts to its shape. An element that is selected
// several times is updated in the order of the offsets.
void put(const Context& context, const Selection& selection, const Tensor& values, Combine combine);

// Throws if `input` is `output` or overlaps it, where PyTorch would notice.
void check_no_overlap(const Tensor& output, const Tensor& input);

}  // namespace litevm::indexing
