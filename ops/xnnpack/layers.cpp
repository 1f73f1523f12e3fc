// The quantized convolutions and linear layers of an XNNPACK delegate.
//
// A static layer takes bytes to bytes (bytes.h), and its bias is int32 in the scale of its sums. A
// dynamic one takes reals to reals, and quantizes each row, or each image, by its own range. Images
// are NCHW with any strides, and results are channels-last. Weights are as Filter takes them.

#include <cmath>

#include "core/copy.h"
#include "core/schema_text.h"
#include "ops/kernels/int4_product.h"
#include "ops/kernels/scratch.h"
#include "ops/xnnpack/bytes.h"
#include "ops/xnnpack/filter.h"
#include "ops/xnnpack/layer_row.h"

namespace litevm::xnnpack {
namespace {

using Bias = std::optional<Tensor>;
using kernels::Int8Input;

const Tensor& of_rank(size_t rank, const Tensor& weight) {
  LITEVM_CHECK(weight.rank() == rank, "expected weights of {} dimensions, got shape {}", rank,
               weight.shape());
  return weight;
}

void check_reals(const Tensor& input) {
  LITEVM_CHECK(is_floating(input.dtype()), "expected a floating input, got {}", input.dtype());
}

Dims linear_shape(const Tensor& input, int64_t inputs, int64_t outputs) {
  LITEVM_CHECK(input.rank() > 0 && input.shape().back() == inputs,
               "expected an input whose last size is {}, got shape {}", inputs, input.shape());
  Dims shape(input.shape());
  shape.back() = outputs;
  return shape;
}

// Where a convolution's windows lie. Its padding is top, left, bottom and right.
class Geometry {
 public:
  Geometry(const Tensor& weight, const Dims& stride, const Dims& padding, const Dims& dilation,
           const Dims& output_padding) {
    const auto check = [](std::string_view name, const Dims& values, size_t count, int64_t least) {
      const auto fits = [&](int64_t value) { return least <= value && value <= INT32_MAX; };
      LITEVM_CHECK(values.size() == count && std::all_of(values.begin(), values.end(), fits),
                   "expected {} to be {} numbers of {} or more, got {}", name, count, least,
                   values);
    };
    check("stride", stride, 2, 1);
    check("padding", padding, 4, 0);
    check("dilation", dilation, 2, 1);
    check("output_padding", output_padding, 2, 0);
    for (size_t i = 0; i < 2; ++i) {
      axes_[i] = {.kernel = of_rank(4, weight).size(1 + i),
                  .stride = stride[i],
                  .padding = padding[i],
                  .dilation = dilation[i]};
      both_paddings_[i] = padding[i] + padding[2 + i];
      output_padding_[i] = output_padding[i];
    }
  }

  Int8Input windows_on(const Tensor& images, const kernels::Int8FilterShape& filter) const {
    LITEVM_CHECK(images.rank() == 4 && images.size(1) == filter.groups * filter.inputs,
                 "expected a batch of images with {} channels, got shape {}",
                 filter.groups * filter.inputs, images.shape());
    Int8Input input{.batch = images.size(0)};
    for (size_t i = 0; i < 2; ++i) {
      kernels::Axis& axis = input.axes[1 + i] = axes_[i];
      axis.input = images.size(2 + i);
      const int64_t extent = checked_add(checked_mul(axis.kernel - 1, axis.dilation), 1);
      if (filter.is_transposed) {
        const int64_t reach = checked_add(checked_mul(axis.input - 1, axis.stride), extent);
        axis.output = checked_add(reach, output_padding_[i] - both_paddings_[i]);
      } else {
        const int64_t slack = checked_add(axis.input, both_paddings_[i]) - extent;
        axis.output = slack < 0 ? 0 : slack / axis.stride + 1;
      }
      LITEVM_CHECK(axis.input > 0 && axis.output > 0,
                   "images of shape {} leave no output for a window of size {}", images.shape(),
                   extent);
    }
    return input;
  }

 private:
  std::array<kernels::Axis, 2> axes_;
  std::array<int64_t, 2> both_paddings_{};
  std::array<int64_t, 2> output_padding_{};
};

Tensor empty_images(const Context& context, const Int8Input& windows, const Filter& filter,
                    DType dtype) {
  return context.empty({windows.batch, filter.shape().output_channels(), windows.axes[1].output,
                        windows.axes[2].output},
                       dtype, MemoryFormat::ChannelsLast);
}

// What takes a filter's sums from the scale of its input to that of its result.
class Requantization {
 public:
  Requantization(const Context& context, int64_t channels, double input_scale,
                 int64_t input_zero_point, const Tensor& weight_scales, const Bias& bias,
                 const Quantizing& result)
      : input_(checked_encoding(input_scale, input_zero_point, "the input")),
        result_(result),
        scales_(channel_scales(context, weight_scales, channels)),
        bias_(channel_bias(context, bias, DType::Int32, channels)) {
    for (float& scale : std::span(scales_->as<float>(), static_cast<size_t>(channels)))
      scale = checked_scale(input_.scale * scale / result.encoding.scale, "the sums");
  }

  // Both tensors are dense, with their channels last.
  void run(const Context& context, const Filter& filter, const Tensor& input, Int8Input windows,
           const Tensor& result) const {
    windows.data = input.data<uint8_t>();
    windows.zero_point = input_.zero_point;
    filter.convolve(context, windows,
                    {.scales = scales_->as<float>(),
                     .bytes = result.data<uint8_t>(),
                     .bias = bias_->as<int32_t>(),
                     .zero_point = result_.encoding.zero_point,
                     .low = result_.low});
    result_.apply_upper_bound(context, result);
  }

 private:
  kernels::ByteEncoding input_;
  Quantizing result_;
  Ref<Storage> scales_;
  Ref<Storage> bias_;
};

class Convolution final : public Layer {
 public:
  Convolution(const Context& context, double input_scale, int64_t input_zero_point,
              const Tensor& weight, const Tensor& weight_scales, int64_t weight_zero_point,
              const Bias& bias, const Dims& stride, const Dims& padding, const Dims& dilation,
              bool transposed, const Dims& output_padding, int64_t groups, double scale,
              int64_t zero_point, int64_t low, int64_t high)
      : geometry_(weight, stride, padding, dilation, output_padding),
        filter_(weight, weight_zero_point, groups, transposed),
        requantization_(context, weight.size(0), input_scale, input_zero_point, weight_scales, bias,
                        {scale, zero_point, low, high}) {}

  Tensor run(const Context& context, const Tensor& input) const override {
    check_bytes(input);
    const Int8Input windows = geometry_.windows_on(input, filter_.shape());
    Tensor result = empty_images(context, windows, filter_, DType::UInt8);
    if (result.numel() > 0)
      requantization_.run(context, filter_, bytes_by_pixel(context, input), windows, result);
    return result;
  }

 private:
  Geometry geometry_;
  Filter filter_;
  Requantization requantization_;
};

class Linear final : public Layer {
 public:
  Linear(const Context& context, double input_scale, int64_t input_zero_point, const Tensor& weight,
         const Tensor& weight_scales, int64_t weight_zero_point, const Bias& bias,
         std::optional<int64_t> nibbles, double scale, int64_t zero_point, int64_t low,
         int64_t high)
      : filter_(of_rank(2, weight), weight_zero_point, 1, false, nibbles),
        requantization_(context, weight.size(0), input_scale, input_zero_point, weight_scales, bias,
                        {scale, zero_point, low, high}) {}

  Tensor run(const Context& context, const Tensor& input) const override {
    check_bytes(input);
    const kernels::Int8FilterShape& shape = filter_.shape();
    Tensor result = context.empty(linear_shape(input, shape.inputs, shape.outputs), DType::UInt8);
    if (result.numel() > 0) {
      requantization_.run(context, filter_, contiguous(context, input),
                          {.batch = input.numel() / shape.inputs}, result);
    }
    return result;
  }

 private:
  Filter filter_;
  Requantization requantization_;
};

class DynamicConvolution final : public Layer {
 public:
  DynamicConvolution(const Context& context, const Tensor& weight, const Tensor& weight_scales,
                     int64_t weight_zero_point, const Bias& bias, const Dims& stride,
                     const Dims& padding, const Dims& dilation, bool transposed,
                     const Dims& output_padding, int64_t groups)
      : geometry_(weight, stride, padding, dilation, output_padding),
        filter_(weight, weight_zero_point, groups, transposed),
        scales_(channel_scales(context, weight_scales, weight.size(0))),
        bias_(channel_bias(context, bias, DType::Float32, weight.size(0))) {
    LITEVM_CHECK(!filter_.shape().is_depthwise(),
                 "a depthwise convolution cannot be quantized dynamically");
  }

  Tensor run(const Context& context, const Tensor& input) const override {
    check_reals(input);
    Int8Input windows = geometry_.windows_on(input, filter_.shape());
    const Tensor result = empty_images(context, windows, filter_, DType::Float32);
    const Tensor reals = contiguous(context, input, DType::Float32, MemoryFormat::ChannelsLast);
    const int64_t size = count_elements(input.shape().subspan(1));
    const int64_t batch = std::exchange(windows.batch, 1);
    const kernels::Scratch<uint8_t> bytes(context, batch > 0 ? size : 0);
    windows.data = bytes.get();
    for (int64_t image = 0; image < batch; ++image) {
      const kernels::ByteEncoding encoding = kernels::quantize_token(
          context.simd(), reals.data<float>() + image * size, size, false, bytes.get());
      windows.zero_point = encoding.zero_point;
      filter_.convolve(context, windows,
                       {.scales = scales_->as<float>(),
                        .reals = result.data<float>() + image * (result.numel() / batch),
                        .real_bias = bias_->as<float>(),
                        .factor = encoding.scale});
    }
    return cast(context, result, input.dtype());
  }

 private:
  Geometry geometry_;
  Filter filter_;
  Ref<Storage> scales_;
  Ref<Storage> bias_;
};

// A linear layer that quantizes each row of its input.
class TokenLayer : public Layer {
 public:
  Tensor run(const Context& context, const Tensor& input) const final {
    check_reals(input);
    const Tensor result = context.empty(linear_shape(input, inputs_, outputs_), DType::Float32);
    if (result.numel() > 0) {
      const Tensor tokens = contiguous(context, input, DType::Float32);
      multiply(context, {tokens.data<float>(), input.numel() / inputs_, scales_->as<float>(),
                         bias_->as<float>(), result.data<float>()});
    }
    return cast(context, result, input.dtype());
  }

 protected:
  TokenLayer(const Context& context, int64_t inputs, int64_t outputs, const Tensor& scales,
             const Bias& bias)
      : inputs_(inputs),
        outputs_(outputs),
        scales_(channel_scales(context, scales, outputs)),
        bias_(channel_bias(context, bias, DType::Float32, outputs)) {}

 private:
  virtual void multiply(const Context& context, const kernels::TokenProduct& product) const = 0;

  int64_t inputs_;
  int64_t outputs_;
  Ref<Storage> scales_;
  Ref<Storage> bias_;
};

class DynamicLinear final : public TokenLayer {
 public:
  DynamicLinear(const Context& context, const Tensor& weight, const Tensor& weight_scales,
                int64_t weight_zero_point, const Bias& bias)
      : TokenLayer(context, of_rank(2, weight).size(1), of_rank(2, weight).size(0), weight_scales,
                   bias),
        filter_(weight, weight_zero_point),
        totals_(allocate_channels(context, weight.size(0))),
        packed_(filter_.packed_for(context, {}, {}, totals_->as<int32_t>())) {}

 private:
  void multiply(const Context& context, const kernels::TokenProduct& product) const override {
    kernels::multiply_int8_tokens(context, packed_, totals_->as<int32_t>(), product);
  }

  Filter filter_;
  Ref<Storage> totals_;
  const kernels::PackedInt8Filter& packed_;
};

// A group size of 0 means a scale for each channel. Those of groups are rounded to bfloat16.
class DynamicInt4Linear final : public TokenLayer {
 public:
  DynamicInt4Linear(const Context& context, const Tensor& weight, const Tensor& weight_scales,
                    int64_t inputs, int64_t group_size, const Bias& bias)
      : TokenLayer(context, inputs, of_rank(2, weight).size(0),
                   group_size == 0 ? weight_scales : scalar_tensor(context, 1.0, DType::Float32),
                   bias) {
    check_nibbles(weight, inputs);
    const Tensor nibbles = contiguous(context, weight);
    kernels::Int4Weights weights{weight.size(0), inputs, nibbles.data<uint8_t>()};
    Tensor scales;
    if (group_size != 0) {
      scales = group_scales(context, weight_scales, weights, group_size);
      weights.group_scales = static_cast<const BFloat16*>(scales.raw_data());
      weights.group_size = group_size;
    }
    packed_ =
        kernels::pack_int4_filter(context, weights, kernels::multiplies_quads(context.simd()));
  }

 private:
  static Tensor group_scales(const Context& context, const Tensor& scales,
                             const kernels::Int4Weights& weights, int64_t size) {
    LITEVM_CHECK(size > 0 && size % kernels::kInt4Chunk == 0 && weights.inputs % size == 0,
                 "the size of a group must be a multiple of {} that divides {} inputs, got {}",
                 kernels::kInt4Chunk, weights.inputs, size);
    const int64_t count = weights.outputs * (weights.inputs / size);
    LITEVM_CHECK(is_floating(scales.dtype()) && scales.numel() == count,
                 "expected a scale for each of {} groups, got {} of shape {}", count,
                 scales.dtype(), scales.shape());
    Tensor dense = contiguous(context, scales, DType::BFloat16);
    for (const BFloat16 scale :
         std::span(static_cast<const BFloat16*>(dense.raw_data()), static_cast<size_t>(count))) {
      const float value = scale;
      if (!std::isnormal(value) || value < 0) checked_scale(value, "the weights");
    }
    return dense;
  }

  void multiply(const Context& context, const kernels::TokenProduct& product) const override {
    kernels::multiply_int4_tokens(context, packed_, product);
  }

  kernels::PackedInt4Filter packed_;
};

// For a layer whose input is not quantized. Each scale serves an equal run of the weights.
Tensor dequantize_weights(Context& context, const Tensor& weight, const Tensor& weight_scales,
                          int64_t weight_zero_point, std::optional<int64_t> nibbles) {
  const Tensor integers = nibbles ? widen_nibbles(context, weight, *nibbles) : weight;
  const int64_t runs = weight_scales.numel();
  LITEVM_CHECK(integers.dtype() == DType::Int8 && std::in_range<int8_t>(weight_zero_point),
               "expected int8 weights and zero point, got {} and {}", weight.dtype(),
               weight_zero_point);
  LITEVM_CHECK(runs > 0 && integers.numel() % runs == 0,
               "weights of shape {} cannot have {} scales", integers.shape(), runs);
  const Ref<Storage> scales = channel_scales(context, weight_scales, runs);
  const Tensor dense = contiguous(context, integers);
  Tensor result = context.empty(dense.shape(), DType::Float32);
  const int64_t size = dense.numel() / runs;
  for (int64_t run = 0; run < runs; ++run) {
    kernels::dequantize_bytes(
        context.simd(), static_cast<const uint8_t*>(dense.raw_data()) + run * size, size,
        {scales->as<float>()[run], static_cast<int32_t>(weight_zero_point), true},
        result.data<float>() + run * size);
  }
  return result;
}

constexpr Literal kBytes = "(Tensor input, float input_scale, int input_zero_point, ";
constexpr Literal kWeights =
    "Tensor weight, Tensor weight_scales, int weight_zero_point, Tensor? bias";
constexpr Literal kWindow =
    ", int[2] stride, int[4] padding, int[2] dilation, bool transposed, int[2] output_padding, "
    "int groups";
constexpr Literal kResult = ", float scale, int zero_point, int low=0, int high=255) -> Tensor";

using Int = int64_t;

constexpr std::array kRows{
    LayerRow<Convolution, double, Int, Tensor, Tensor, Int, Bias, Dims, Dims, Dims, bool, Dims, Int,
             double, Int, Int,
             Int>::of(kSchema<"xnnpack::convolution", kBytes, kWeights, kWindow, kResult>),
    LayerRow<Linear, double, Int, Tensor, Tensor, Int, Bias, std::optional<Int>, double, Int, Int,
             Int>::of(kSchema<"xnnpack::linear", kBytes, kWeights, ", int? nibbles", kResult>),
    LayerRow<DynamicConvolution, Tensor, Tensor, Int, Bias, Dims, Dims, Dims, bool, Dims, Int>::of(
        kSchema<"xnnpack::dynamic_convolution(Tensor input, ", kWeights, kWindow, ") -> Tensor">),
    LayerRow<DynamicLinear, Tensor, Tensor, Int, Bias>::of(
        kSchema<"xnnpack::dynamic_linear(Tensor input, ", kWeights, ") -> Tensor">),
    LayerRow<DynamicInt4Linear, Tensor, Tensor, Int, Int, Bias>::of(
        "xnnpack::dynamic_linear_4bit(Tensor input, Tensor weight, Tensor weight_scales, "
        "int nibbles, int group_size, Tensor? bias) -> Tensor"),
    op<dequantize_weights>("xnnpack::dequantize_weights(Tensor weight, Tensor weight_scales, "
                           "int weight_zero_point, int? nibbles) -> Tensor"),
};

}  // namespace
}  // namespace litevm::xnnpack

namespace litevm {

extern constinit const OpTable xnnpack_layer_operators = selected<xnnpack::kRows>();

}  // namespace litevm
