// Plain loops for the dtypes that have no SIMD kernels: float64, and integers as int64.
//
// Images are dense and channels-last, and every tensor of a call has the same dtype.
#pragma once

#include <optional>

#include "core/context.h"
#include "ops/kernels/window.h"

namespace litevm::nn {

void plain_convolve(const Context& context, const kernels::Windows& windows, const Tensor& input,
                    const Tensor& weight, const std::optional<Tensor>& bias, const Tensor& result);

void plain_max_pool(const Context& context, const kernels::Windows& windows, const Tensor& input,
                    const Tensor& result);

// These two take float64 alone.
void plain_average_pool(const Context& context, const kernels::Windows& windows,
                        const Tensor& input, const Tensor& result);
void plain_softmax(const Context& context, const double* input, int64_t outer, int64_t length,
                   int64_t inner, bool as_logarithm, double* output);

}  // namespace litevm::nn
