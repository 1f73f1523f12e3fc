// What convolution and pooling share: their arguments, and the way between tensors and kernels.
#pragma once

#include <string_view>

#include "core/hooks.h"
#include "core/layout.h"
#include "core/shape.h"

namespace litevm::nn {

// A setting with a value for each of `count` spatial dimensions, or one for all of them. Each must
// be at least `least`, and small enough that arithmetic on positions cannot overflow.
Dims per_dimension(std::string_view name, IntSpan values, size_t count, int64_t least);

// The dtype in which sums of products are computed: float32, float64 or int64. Throws for others.
DType working_dtype(DType dtype);

// A view with a leading dimension of size 1, and its inverse.
Tensor add_batch(const Tensor& tensor);
Tensor drop_batch(const Tensor& tensor);

// A view of [batch, channels, length] as images of height 1, and its inverse.
Tensor add_height(const Tensor& tensor);
Tensor drop_height(const Tensor& tensor);

// The same elements under another shape, contiguous. `tensor` is not relaid.
Tensor reshaped(const Context& context, const Tensor& tensor, IntSpan shape);

// Throws unless `input` has channels, `spatial` more dimensions and perhaps a batch.
void check_rank(const Tensor& input, size_t spatial);

// A 4-D tensor as dense channels-last memory of `dtype`. This may be the tensor itself.
Tensor channels_last(const Context& context, const Tensor& tensor, DType dtype);

// Turns what empty_channels_last gave into an operator's result, which has `dtype`, and is relaid
// only if `layout` is Free.
Tensor deliver(Context& context, const Tensor& result, DType dtype, MemoryFormat apparent,
               Layout layout);

}  // namespace litevm::nn
