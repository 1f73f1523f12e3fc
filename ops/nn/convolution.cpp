#include "ops/nn/convolution.h"

#include "core/copy.h"
#include "core/dtypes.h"
#include "ops/elementwise/arithmetic.h"
#include "ops/nn/convolution_parts.h"
#include "ops/nn/images.h"
#include "ops/nn/plain.h"
#include "ops/nn/weights.h"
#include "ops/tensor/reinterpret.h"
#include "ops/tensor/slices.h"

namespace litevm::nn {
namespace {

// The dimensions before the spatial ones: batch and channels, or a weight's outputs and inputs.
constexpr size_t kLeading = 2;

// Whether PyTorch on one thread would hand these volumes to oneDNN.
bool suits_onednn(const Convolution& convolution, const Tensor& input) {
  constexpr int64_t kSmallInput = 20480;
  const IntSpan kernel = convolution.weight.shape().last(2);
  const Dims ones(3, 1);
  const bool is_pointwise =
      kernel == IntSpan{1, 1} && convolution.stride == ones && convolution.dilation == ones;
  return input.dtype() == DType::Float32 && (!is_pointwise || input.size(0) >= 16) &&
         (convolution.groups > 1 || std::min(kernel[0], kernel[1]) > 3 || input.size(0) > 1 ||
          count_elements(input.shape().first(4)) > kSmallInput);
}

// For each output depth, an image whose channels are the slices that the kernel covers.
Tensor stack_slices(const Context& context, const Convolution& convolution, const Tensor& input,
                    int64_t depth) {
  const kernels::Axis z{input.size(2),
                        depth,
                        convolution.weight.size(2),
                        convolution.stride[0],
                        convolution.padding[0],
                        convolution.dilation[0]};
  const Tensor stack = context.empty(
      {input.size(0), depth, input.size(1), z.kernel, input.size(3), input.size(4)}, input.dtype());
  if (z.padding > 0) fill(context, stack, 0.0);
  Dims shape = input.shape();
  Dims steps = input.strides();
  steps[2] = checked_mul(steps[2], std::min(z.dilation, z.input));
  const Dims places = without(stack.strides(), 1);
  for (int64_t at = 0; at < depth; ++at) {
    context.check_deadline();
    const kernels::Range taps = z.taps(at);
    shape[2] = taps.size();
    if (shape[2] <= 0) continue;
    copy_into(
        context,
        stack.view_with(shape, places, at * stack.stride(1) + taps.begin * stack.stride(3)),
        input.view_with(shape, steps, input.offset() + z.source(at, taps.begin) * input.stride(2)));
  }
  return reshaped(context, stack,
                  {input.size(0) * depth, input.size(1) * z.kernel, input.size(3), input.size(4)});
}

}  // namespace

std::optional<std::string> misfit(const Convolution& convolution, IntSpan input, DType dtype) {
  const Tensor& weight = convolution.weight;
  if (input.size() != weight.rank()) {
    return text("expected a {}-D input for weight {}, got {}", weight.rank(), weight.shape(),
                input);
  }
  const int64_t channels = checked_mul(weight.size(1), convolution.groups);
  if (input[1] != channels) {
    return text("weight {} with groups={} needs {} input channels, got {} in input {}",
                weight.shape(), convolution.groups, channels, input[1], input);
  }
  if (dtype != weight.dtype())
    return text("expected a {} input to match the weight, got {}", weight.dtype(), dtype);
  for (size_t axis = 0; axis < convolution.extent.size(); ++axis) {
    if (input[kLeading + axis] < convolution.extent[axis] - 2 * convolution.padding[axis]) {
      return text("the kernel spans {}, which is more than input {} with padding {}",
                  convolution.extent, input, convolution.padding);
    }
  }
  if (std::count(input.begin(), input.end(), 0) > 0 && input[0] != 0 && channels != 0)
    return text("only the batch or the channels may be empty, got input {}", input);
  return std::nullopt;
}

Dims result_shape(const Convolution& convolution, IntSpan input) {
  Dims shape{input[0], input[1] == 0 ? 0 : convolution.weight.size(0)};
  for (size_t axis = 0; axis < convolution.extent.size(); ++axis) {
    const int64_t padded = checked_add(input[kLeading + axis], 2 * convolution.padding[axis]);
    shape.push_back((padded - convolution.extent[axis]) / convolution.stride[axis] + 1);
  }
  return shape;
}

Convolution over_rows(const Convolution& line) {
  return {add_height(line.weight), line.bias,  {1, line.stride[0]}, {0, line.padding[0]},
          {1, line.dilation[0]},   line.groups};
}

Convolution over_slices(const Context& context, const Convolution& convolution) {
  const Tensor& weight = convolution.weight;
  const Dims filters{weight.size(0), weight.size(1) * weight.size(2), weight.size(3),
                     weight.size(4)};
  return {reshaped(context, weight, filters), convolution.bias,
          without(convolution.stride, 0),     without(convolution.padding, 0),
          without(convolution.dilation, 0),   convolution.groups};
}

Tensor convolve_volumes(const Context& context, const Convolution& convolution, const Tensor& input,
                        FunctionRef<Tensor(const Tensor& slices)> convolve_slices) {
  const Dims shape = result_shape(convolution, input.shape());
  if (input.numel() == 0) return context.empty(shape, input.dtype());
  const Tensor images = convolve_slices(stack_slices(context, convolution, input, shape[2]));
  const IntSpan steps = images.strides();
  const Tensor result = images.view_with(
      shape, {shape[2] * steps[0], steps[1], steps[0], steps[2], steps[3]}, images.offset());
  return contiguous(context, result, result_format(convolution, input, shape));
}

FloatImages::FloatImages(const Context& context, const Tensor& input, bool may_be_planar) {
  const bool is_float = input.dtype() == DType::Float32;
  if (is_float && is_relaid(input)) {
    tensor = input;
    images.pixel_stride = input.stride(3);
  } else {
    images.is_planar = may_be_planar && is_float && input.is_contiguous();
    tensor = images.is_planar ? input : channels_last(context, input, DType::Float32);
  }
  images.data = tensor.data<float>();
}

Dims convolved_shape(const Convolution& convolution, const Tensor& input) {
  const std::optional<std::string> problem = misfit(convolution, input.shape(), input.dtype());
  LITEVM_CHECK(!problem, "{}", *problem);
  return result_shape(convolution, input.shape());
}

MemoryFormat image_format(const Convolution& convolution, MemoryFormat input, IntSpan shape) {
  if (convolution.backend == Convolution::Backend::Aten)
    return input != MemoryFormat::Contiguous ? input : apparent_format(convolution.weight);
  // PyTorch computes this one channels-last, and keeps those strides if they are also contiguous.
  const bool is_both =
      has_format(shape, strides_for(shape, MemoryFormat::ChannelsLast), MemoryFormat::Contiguous);
  return is_both ? MemoryFormat::ChannelsLast : input;
}

MemoryFormat result_format(const Convolution& convolution, const Tensor& input, IntSpan shape) {
  // Only oneDNN keeps volumes channels-last.
  if (convolution.backend == Convolution::Backend::Aten &&
      (input.numel() == 0 || (input.rank() == 5 && !suits_onednn(convolution, input))))
    return MemoryFormat::Contiguous;
  return image_format(convolution, apparent_format(input), shape);
}

kernels::Windows windows_of(const Convolution& convolution, IntSpan input, IntSpan shape) {
  const auto axis = [&](size_t index) {
    return kernels::Axis{.input = input[kLeading + index],
                         .output = shape[kLeading + index],
                         .kernel = convolution.weight.size(kLeading + index),
                         .stride = convolution.stride[index],
                         .padding = convolution.padding[index],
                         .dilation = convolution.dilation[index]};
  };
  return {input[0], axis(0), axis(1)};
}

kernels::Windows windows_of(const Convolution& convolution, const Tensor& input, IntSpan shape) {
  return windows_of(convolution, input.shape(), shape);
}

Convolution::Convolution(Tensor weight_tensor, std::optional<Tensor> bias_tensor, IntSpan strides,
                         IntSpan paddings, IntSpan dilations, int64_t group_count, Backend rules)
    : weight(std::move(weight_tensor)),
      bias(std::move(bias_tensor)),
      groups(group_count),
      backend(rules) {
  LITEVM_CHECK(weight.rank() > kLeading, "expected a weight of at least 3 dimensions, got {}",
               weight.shape());
  const size_t spatial = weight.rank() - kLeading;
  LITEVM_CHECK(spatial <= 3, "expected a weight of at most 5 dimensions, got {}", weight.shape());
  stride = per_dimension("stride", strides, spatial, 1);
  padding = per_dimension("padding", paddings, spatial, 0);
  dilation = per_dimension("dilation", dilations, spatial, 1);
  LITEVM_CHECK(groups > 0, "expected groups to be positive, got {}", groups);
  LITEVM_CHECK(weight.size(0) >= groups && weight.size(0) % groups == 0,
               "expected the output channels of weight {} to be a positive multiple of groups={}",
               weight.shape(), groups);
  for (size_t axis = 0; axis < spatial; ++axis) {
    const int64_t taps = weight.size(kLeading + axis);
    LITEVM_CHECK(taps > 0, "expected a kernel that is not empty, got weight {}", weight.shape());
    extent.push_back(checked_add(checked_mul(taps - 1, dilation[axis]), 1));
  }
  if (!bias) return;
  LITEVM_CHECK(bias->shape() == IntSpan{weight.size(0)},
               "weight {} needs a bias of shape [{}], got {}", weight.shape(), weight.size(0),
               bias->shape());
  LITEVM_CHECK(bias->dtype() == weight.dtype(), "expected a {} bias to match the weight, got {}",
               weight.dtype(), bias->dtype());
}

Tensor convolve(Context& context, const Convolution& convolution, const Tensor& input,
                const Clamp& clamp) {
  const Dims shape = convolved_shape(convolution, input);
  if (is_complex(input.dtype())) {
    return convolve_complex(
        context, input, convolution.weight, convolution.bias,
        [&](const Tensor& x, const Tensor& weight, const std::optional<Tensor>& bias) {
          Convolution real = convolution;
          real.weight = weight;
          real.bias = bias;
          return convolve(context, real, x);
        });
  }
  if (input.rank() == 5) {
    return convolve_volumes(context, convolution, input, [&](const Tensor& slices) {
      return convolve(context, over_slices(context, convolution), slices, clamp);
    });
  }
  if (input.rank() == 3) {
    const Tensor rows = add_height(contiguous(context, input));
    return drop_height(convolve(context, over_rows(convolution), rows, clamp));
  }
  const DType dtype = working_dtype(input.dtype());
  const MemoryFormat format = result_format(convolution, input, shape);
  if (input.numel() == 0) return context.empty(shape, input.dtype(), format);

  const Tensor result = empty_channels_last(context, shape, dtype, format);
  const kernels::Windows windows = windows_of(convolution, input, shape);
  const Tensor weight = cast(context, convolution.weight, dtype);
  std::optional<Tensor> bias;
  if (convolution.bias) bias = cast(context, *convolution.bias, dtype);
  if (dtype == DType::Float32) {
    const Weights weights(weight, bias, convolution.groups, Lifetime::Call);
    const FloatImages images(context, input, kernels::is_shallow(weights.shape(), windows));
    weights.apply(context, windows, images.images, {result.data<float>(), nullptr, clamp});
  } else {
    plain_convolve(context, windows, channels_last(context, input, dtype), weight, bias, result);
  }
  return deliver(context, result, input.dtype(), format,
                 is_relaid(input) ? Layout::Free : Layout::Exact);
}

Tensor convolve_complex(Context& context, const Tensor& input, const Tensor& weight,
                        const std::optional<Tensor>& bias,
                        FunctionRef<Tensor(const Tensor& input, const Tensor& weight,
                                           const std::optional<Tensor>& bias)>
                            convolve_real) {
  constexpr int64_t kReal = 0;
  constexpr int64_t kImaginary = 1;
  settle_layout(context, input);
  const auto part = [](const Tensor& whole, int64_t which) {
    return select(view_as_real(whole), -1, which);
  };
  // The input's real part times one part of the weight, and its imaginary part times the other.
  const auto combined = [&](int64_t which) {
    const Tensor first = convolve_real(part(input, kReal), part(weight, which),
                                       bias ? std::optional(part(*bias, which)) : std::nullopt);
    const Tensor second =
        convolve_real(part(input, kImaginary), part(weight, 1 - which), std::nullopt);
    return elementwise::add(context, first, second, which == kReal ? -1 : 1);
  };
  const Tensor real = combined(kReal);
  Tensor result = empty_like(context, real, input.dtype());
  copy_into(context, part(result, kReal), real);
  copy_into(context, part(result, kImaginary), combined(kImaginary));
  return result;
}

}  // namespace litevm::nn
