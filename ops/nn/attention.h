// Scaled dot-product attention over batches of matrices.
#pragma once

#include <optional>

#include "ops/nn/softmax.h"

namespace litevm::nn {

struct Attention {
  double scale = 1;
  std::optional<Tensor> bias;  // Added to the scores, to which it broadcasts.
  bool is_causal = false;
  Softmax softmax = Softmax::Plain;
  double dropout = 0;
  // Each of these is written if it is defined: the softmax of the scores after dropout, and a
  // column of the logarithms of its divisors.
  Tensor weights;
  Tensor log_sums;
};

// The four tensors have the same batch dimensions, and matrices that fit together.
void attend(Context& context, const Tensor& query, const Tensor& key, const Tensor& value,
            const Tensor& result, const Attention& attention);

}  // namespace litevm::nn
