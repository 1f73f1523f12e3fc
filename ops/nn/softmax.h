// Softmax, for operators that are built from it.
#pragma once

#include "core/layout.h"

namespace litevm::nn {

enum class Softmax : uint8_t {
  Plain,
  Logarithm,
  Safe,  // A line of nothing but minus infinity gives zeros, not NaN.
};

// `argument` is floating. The result is contiguous.
Tensor softmax(const Context& context, Activation argument, size_t axis, Softmax kind);
Tensor log_softmax(const Context& context, const Tensor& self, int64_t dim);

// What `mask` hides, as a tensor that broadcasts to attention scores. `mask_type` is PyTorch's: 1
// says that a matrix has a row for each batch, not one for each query.
Tensor mask_over_scores(const Tensor& mask, std::optional<int64_t> mask_type);

// A view that broadcasts back to `mask`: without the dimensions along which it was expanded, and
// with one row to a matrix if all its rows are alike.
Tensor without_repeats(const Tensor& mask);

// float32 in the shape of `mask`, with 0 where that is `visible` and minus infinity elsewhere.
Tensor bias_from_mask(const Context& context, const Tensor& mask, bool visible);

}  // namespace litevm::nn
