// Means and variances, and layer normalisation. T is float or double, and no size may be zero.
#pragma once

#include "core/context.h"
#include "ops/kernels/channel_affine.h"

namespace litevm::kernels {

// The mean and the biased variance of each channel. Either `outer` or `inner` is 1.
template <class T>
void channel_moments(const Context& context, const T* input, const ChannelLayout& layout,
                     double* mean, double* variance);

// Dense rows, with a weight and a bias for each column.
template <class T>
struct LayerNorm {
  const T* input;
  int64_t rows;
  int64_t length;
  const T* weight;
  const T* bias;
  double eps;
  T* output;            // May be `input`.
  bool centres = true;  // If not, rows are divided by their root mean square.
};

template <class T>
void layer_norm(const Context& context, const LayerNorm<T>& layer);

}  // namespace litevm::kernels
