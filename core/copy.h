// Moving elements between tensors of any strides and dtypes.
#pragma once

#include <litevm/tensor.h>

#include "core/context.h"
#include "core/scalar.h"

namespace litevm {

// Converts `count` elements. Steps are in bytes.
using ConvertRun = void (*)(std::byte* to, int64_t to_step, const std::byte* from,
                            int64_t from_step, int64_t count);
ConvertRun converter(DType to, DType from);

// Tensor.copy_: broadcasts `from` and converts it. Throws where check_writable or
// check_no_partial_overlap would.
void copy_into(const Context& context, const Tensor& to, const Tensor& from);

void fill(const Context& context, const Tensor& tensor, const Scalar& value);

// A new tensor that shares nothing with `tensor`. Preserve keeps its order of dimensions.
Tensor clone(const Context& context, const Tensor& tensor,
             MemoryFormat format = MemoryFormat::Preserve);
// Like `tensor` in shape and, for Preserve, in order of dimensions.
Tensor empty_like(const Context& context, const Tensor& tensor, DType dtype,
                  MemoryFormat format = MemoryFormat::Preserve);

// Each returns `tensor` itself when that already fits.
Tensor contiguous(const Context& context, const Tensor& tensor,
                  MemoryFormat format = MemoryFormat::Contiguous);
Tensor contiguous(const Context& context, const Tensor& tensor, DType dtype,
                  MemoryFormat format = MemoryFormat::Contiguous);
Tensor cast(const Context& context, const Tensor& tensor, DType dtype);

// Tensor.resize_: lays the tensor out afresh in its storage, growing that if needed.
void resize(const Context& context, const Tensor& tensor, IntSpan shape, IntSpan strides);

// A 0-d tensor, and the number in a tensor of one element.
Tensor scalar_tensor(const Context& context, const Scalar& value, DType dtype);
Scalar item(const Tensor& tensor);

// Throws for an expanded tensor, in which one write would land on several elements.
void check_writable(const Tensor& tensor);
// Throws if writing `output` would change elements of `input` that are still to be read. Like
// PyTorch, it notices that only between dense tensors.
void check_no_partial_overlap(const Tensor& output, const Tensor& input);

}  // namespace litevm
