// The float32 weights of a convolution or a linear layer, packed when they are first needed.
#pragma once

#include <mutex>
#include <optional>

#include "core/epilogue.h"
#include "ops/kernels/convolution.h"

namespace litevm::nn {

class Weights {
 public:
  // `weight` is [outputs, inputs of a group] or that and [height, width], and is not empty. `bias`
  // and `affine` have a value for each output. `lifetime` says how long this object will be kept.
  Weights(Tensor weight, std::optional<Tensor> bias, int64_t groups, Lifetime lifetime,
          std::optional<ChannelAffine> affine = {});
  Weights(const Weights&) = delete;
  Weights& operator=(const Weights&) = delete;

  const kernels::FilterShape& shape() const { return filter_.shape; }

  // These two are thread-safe. The windows' strides and dilations are the same in every call.
  void apply(const Context& context, const kernels::Windows& windows, kernels::Images input,
             const kernels::Output& output) const;
  const kernels::PackedFilter& packed(const Context& context,
                                      const kernels::Windows& windows) const;

 private:
  Tensor weight_;
  std::optional<Tensor> bias_;
  std::optional<ChannelAffine> affine_;
  kernels::Filter filter_;  // Points into the three members above.
  Lifetime lifetime_;
  mutable std::mutex mutex_;
  mutable std::optional<kernels::PackedFilter> packed_;
};

// Whether `weight` and `bias` are what Weights takes, given that `weight` has a suitable rank.
bool are_plain_weights(const Tensor& weight, const std::optional<Tensor>& bias);

// `epilogue`, for an operator that has already clamped its result. Nothing if the two do not
// combine.
std::optional<Epilogue> after_clamp(const std::optional<Clamp>& clamp, const Epilogue& epilogue);

// Whether the affine part, if there is one, has a value for each of `channels`.
bool fits_channels(const Epilogue& epilogue, int64_t channels);

// What is left of `epilogue` once its affine part is in the weights, with no memory named yet.
kernels::Output output_of(const Epilogue& epilogue);

// Whether a PreparedOp can add `residual` to a result that the model sees with these strides.
bool fits_as_residual(const Tensor& residual, IntSpan shape, IntSpan strides);

}  // namespace litevm::nn
