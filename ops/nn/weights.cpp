#include "ops/nn/weights.h"

#include "core/layout.h"
#include "ops/tensor/views.h"

namespace litevm::nn {

Weights::Weights(Tensor weight, std::optional<Tensor> bias, int64_t groups, Lifetime lifetime,
                 std::optional<ChannelAffine> affine)
    : weight_(std::move(weight)),
      bias_(std::move(bias)),
      affine_(std::move(affine)),
      lifetime_(lifetime) {
  // Views of our own, which keep the memory alive even if the caller's tensors are rebound.
  weight_ = alias(weight_);
  filter_.shape = {groups, weight_.size(0) / groups, weight_.size(1)};
  if (weight_.rank() == 4) {
    filter_.shape.height = weight_.size(2);
    filter_.shape.width = weight_.size(3);
  }
  filter_.weights = weight_.data<float>();
  std::copy(weight_.strides().begin(), weight_.strides().end(), filter_.strides.begin());
  if (bias_) {
    bias_ = alias(*bias_);
    filter_.bias = bias_->data<float>();
    filter_.bias_stride = bias_->stride(0);
  }
  if (affine_) filter_.affine = &*affine_;
}

void Weights::apply(const Context& context, const kernels::Windows& windows, kernels::Images input,
                    const kernels::Output& output) const {
  const kernels::FilterShape& shape = filter_.shape;
  const bool is_one_pixel = windows.input_pixels() == 1 && windows.y.padding == 0 &&
                            windows.x.padding == 0 && shape.groups == 1;
  context.count_multiply_adds(checked_mul(shape.weight_count(), windows.output_pixels()));
  if (is_one_pixel && filter_.strides[1] == 1)
    return kernels::convolve_pixel(context, filter_, input.data, output);
  kernels::convolve(context, packed(context, windows), windows, input, output);
}

const kernels::PackedFilter& Weights::packed(const Context& context,
                                             const kernels::Windows& windows) const {
  const std::scoped_lock lock(mutex_);
  if (!packed_) {
    packed_ = kernels::pack_filter(context, filter_,
                                   kernels::choose_packing(filter_.shape, windows), lifetime_);
    if (lifetime_ == Lifetime::Program) {
      storage_of(weight_).drop_pages(
          filter_.weights, storage_bytes(DType::Float32, weight_.shape(), weight_.strides()));
    }
  }
  LITEVM_CHECK(packed_->target == context.simd(), "weights packed for {} cannot run on {}",
               simd_target_name(packed_->target), simd_target_name(context.simd()));
  return *packed_;
}

bool are_plain_weights(const Tensor& weight, const std::optional<Tensor>& bias) {
  if (weight.dtype() != DType::Float32 || weight.numel() == 0) return false;
  return !bias || (bias->dtype() == DType::Float32 && bias->shape() == IntSpan{weight.size(0)});
}

std::optional<Epilogue> after_clamp(const std::optional<Clamp>& clamp, const Epilogue& epilogue) {
  if (!clamp) return epilogue;
  if (epilogue.affine || epilogue.curve || epilogue.adds_residual) return std::nullopt;
  const Clamp second = epilogue.clamp.value_or(Clamp());
  const auto through = [&](float bound) {
    return std::min(std::max(bound, second.low), second.high);
  };
  return Epilogue{.clamp = Clamp{through(clamp->low), through(clamp->high)}};
}

bool fits_channels(const Epilogue& epilogue, int64_t channels) {
  return !epilogue.affine || (std::ssize(epilogue.affine->scale) == channels &&
                              std::ssize(epilogue.affine->shift) == channels);
}

kernels::Output output_of(const Epilogue& epilogue) {
  return {.clamp = epilogue.clamp.value_or(Clamp()), .curve = epilogue.curve};
}

bool fits_as_residual(const Tensor& residual, IntSpan shape, IntSpan strides) {
  if (residual.dtype() != DType::Float32 || residual.shape() != shape) return false;
  // A sum with some channels of a relaid tensor is as contiguous as one with all of them.
  return is_relaid(residual) ? IntSpan(strides_for(shape)) == strides
                             : residual.strides() == strides;
}

}  // namespace litevm::nn
