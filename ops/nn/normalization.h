// Normalisation, for operators that are built from it.
#pragma once

#include <optional>

#include "core/context.h"
#include "core/layout.h"
#include "core/shape.h"

namespace litevm::nn {

// Over the last dimensions, which must have `shape`.
Tensor layer_norm(const Context& context, Activation input, const Dims& shape,
                  const std::optional<Tensor>& weight, const std::optional<Tensor>& bias,
                  double eps);

// What the `native_` operators return beside their result.
struct SavedStatistics {
  Tensor mean;
  Tensor inverse_deviation;
};

// From float64 means and variances, in the dtype of `parameter` if there is one, else of `input`.
SavedStatistics save_statistics(const Context& context, const Tensor& mean, const Tensor& variance,
                                double eps, const Tensor& input,
                                const std::optional<Tensor>& parameter);

}  // namespace litevm::nn
