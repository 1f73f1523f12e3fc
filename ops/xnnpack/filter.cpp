#include "ops/xnnpack/filter.h"

#include "core/check.h"
#include "core/copy.h"
#include "core/shape.h"
#include "ops/kernels/int8_tokens.h"
#include "ops/xnnpack/bytes.h"

namespace litevm::xnnpack {

void check_nibbles(const Tensor& weight, int64_t inputs) {
  LITEVM_CHECK(weight.dtype() == DType::UInt8 && weight.rank() == 2 && weight.numel() > 0 &&
                   inputs > 0 && weight.size(1) == kernels::divide_up(inputs, 2),
               "expected a uint8 matrix with {} 4-bit weights in each row, got {} of shape {}",
               inputs, weight.dtype(), weight.shape());
}

Tensor widen_nibbles(const Context& context, const Tensor& weight, int64_t inputs) {
  check_nibbles(weight, inputs);
  const Tensor nibbles = contiguous(context, weight);
  Tensor result = context.empty({nibbles.size(0), inputs}, DType::Int8);
  auto* to = result.data<int8_t>();
  for (int64_t row = 0; row < nibbles.size(0); ++row) {
    const uint8_t* from = nibbles.data<uint8_t>() + row * nibbles.size(1);
    for (int64_t i = 0; i < inputs; ++i)
      *to++ = static_cast<int8_t>((from[i / 2] >> (i % 2 * 4) & 15) - 8);
  }
  return result;
}

Filter::Filter(const Tensor& weight, int64_t zero_point, int64_t groups, bool is_transposed,
               std::optional<int64_t> inputs)
    : weight_(weight), zero_point_(static_cast<int32_t>(zero_point)) {
  if (inputs) check_nibbles(weight, *inputs);
  LITEVM_CHECK(inputs || (weight.dtype() == DType::Int8 && weight.numel() > 0),
               "expected int8 weights that are not empty, got {} of shape {}", weight.dtype(),
               weight.shape());
  LITEVM_CHECK(std::in_range<int8_t>(zero_point), "int8 weights cannot have the zero point {}",
               zero_point);
  LITEVM_CHECK(groups > 0 && weight.size(0) % groups == 0,
               "weights of shape {} cannot be split into {} groups", weight.shape(), groups);
  const bool has_window = weight.rank() == 4;
  shape_ = {groups,
            weight.size(0) / groups,
            inputs.value_or(weight.shape().back()),
            has_window ? weight.size(1) * weight.size(2) : 1,
            is_transposed,
            has_window ? weight.size(2) : 1};
}

const kernels::PackedInt8Filter& Filter::packed_for(const Context& context,
                                                    const kernels::Int8Input& input,
                                                    const kernels::Int8Output& output,
                                                    int32_t* totals) const {
  const kernels::Int8Method method =
      kernels::choose_int8_method(context.simd(), shape_, zero_point_ != 0, input, output);
  const std::scoped_lock lock(mutex_);
  std::optional<kernels::PackedInt8Filter>& filter = packed_[static_cast<size_t>(method)];
  if (filter) return *filter;

  const Tensor dense = weight_.dtype() == DType::UInt8
                           ? widen_nibbles(context, weight_, shape_.inputs)
                           : contiguous(context, weight_);
  kernels::Int8Weights weights{dense.data<int8_t>()};
  Ref<Storage> zero_points;
  if (zero_point_ != 0) {
    zero_points = allocate_channels(context, shape_.output_channels());
    std::fill_n(zero_points->as<int32_t>(), shape_.output_channels(), zero_point_);
    weights.zero_points = zero_points->as<int32_t>();
  }
  if (totals != nullptr) kernels::total_int8_weights(shape_, weights, totals);
  filter = kernels::pack_int8_filter(context, shape_, weights, method);
  return *filter;
}

Ref<Storage> allocate_channels(const Context& context, int64_t channels) {
  return context.allocate(checked_mul(channels, 4), Lifetime::Program);
}

Ref<Storage> channel_scales(const Context& context, const Tensor& scales, int64_t channels) {
  LITEVM_CHECK(is_floating(scales.dtype()) && (scales.numel() == 1 || scales.numel() == channels),
               "expected one scale, or one for each of {} channels, got {} of shape {}", channels,
               scales.dtype(), scales.shape());
  const Tensor dense = contiguous(context, scales, DType::Float32);
  const float* from = dense.data<float>();
  const int64_t step = scales.numel() == 1 ? 0 : 1;
  Ref<Storage> result = allocate_channels(context, channels);
  for (int64_t c = 0; c < channels; ++c)
    result->as<float>()[c] = checked_scale(from[c * step], "the weights");
  return result;
}

Ref<Storage> channel_bias(const Context& context, const std::optional<Tensor>& bias, DType dtype,
                          int64_t channels) {
  Ref<Storage> result = allocate_channels(context, channels);
  if (!bias) {
    std::fill_n(result->data(), channels * 4, std::byte{});
    return result;
  }
  const bool fits = is_floating(dtype) ? is_floating(bias->dtype()) : bias->dtype() == dtype;
  LITEVM_CHECK(fits && bias->numel() == channels,
               "expected a {} bias for each of {} channels, got {} of shape {}", dtype, channels,
               bias->dtype(), bias->shape());
  const Tensor dense = contiguous(context, *bias, dtype);
  std::copy_n(static_cast<const std::byte*>(dense.raw_data()), channels * 4, result->data());
  return result;
}

}  // namespace litevm::xnnpack
