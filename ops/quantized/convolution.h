// Conv2dPackedParamsBase and Conv3dPackedParamsBase: a quantized convolution, plain or transposed.
//
// A 1-D convolution is held as a 2-D one of height 1.
#pragma once

#include "core/object.h"
#include "ops/quantized/integer_layer.h"

namespace litevm::quantized {

struct ConvolutionSettings {
  // Each of these has a value for each spatial dimension.
  Dims stride;
  Dims padding;
  Dims dilation;
  Dims output_padding;
  int64_t groups = 1;
  bool is_transposed = false;
};

// What a file holds for such a convolution.
Value convolution_state(const Context& context, const Value& weight, const Value& bias,
                        const ConvolutionSettings& settings);

class PackedConvolution final : public NativeState {
 public:
  // Reads any version of the state of a convolution over 2 or 3 dimensions.
  static std::shared_ptr<const NativeState> restore(Context& context, const Value& state,
                                                    size_t dimensions);

  PackedConvolution(const Context& context, const Tensor& weight, const std::optional<Tensor>& bias,
                    ConvolutionSettings settings);

  const ConvolutionSettings& settings() const { return settings_; }
  const IntegerLayer& layer() const { return layer_; }
  // Copies of the weight and the bias.
  std::tuple<Tensor, std::optional<Tensor>> unpack(const Context& context) const;

  // The result is channels-last, as it is in PyTorch.
  Tensor run(const Context& context, const Tensor& input, QParams output, bool rectifies) const;

  std::optional<Value> call_method(Context& context, std::string_view name) const override;

 private:
  MemoryFormat format() const;
  kernels::Axis axis_for(size_t dimension, int64_t input) const;

  ConvolutionSettings settings_;
  IntegerLayer layer_;
};

}  // namespace litevm::quantized
