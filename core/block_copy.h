// Copying a matrix at a time, where a run at a time would be slow: transpositions, and rows as
// short as one pixel's channels. Memory limits both, so they use the vectors that every CPU has.
#pragma once

#include <litevm/tensor.h>

#include "core/context.h"
#include "core/shape.h"

namespace litevm {

// to[c * to_stride + r] := from[r * from_stride + c], for elements of 4 bytes that do not overlap.
void transpose_block(const void* from, int64_t from_stride, int64_t rows, int64_t columns, void* to,
                     int64_t to_stride);

// Copies `rows` rows of `length`. That and the steps are in bytes.
void copy_rows(std::byte* to, int64_t to_step, const std::byte* from, int64_t from_step,
               int64_t rows, int64_t length);

// The axis along which a tensor's elements are adjacent, if it is longer than 1.
std::optional<size_t> adjacent_axis(IntSpan shape, IntSpan strides);

// Gives the length of `axis`, times that of each axis that continues it under all of `strides`.
// Those axes get size 1, so a StridedLoop over what is left visits the start of each such run.
int64_t take_run(Dims& shape, size_t axis, std::span<const Dims> strides);

// copy_into for tensors that it has checked. Returns false, with no effect, if blocks do not help.
bool copy_in_blocks(const Context& context, const Tensor& to, const Tensor& from);

}  // namespace litevm
