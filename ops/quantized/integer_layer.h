// The weights of a quantized convolution or linear layer, and qnnpack's arithmetic around them.
//
// Products are summed exactly in int32. The bias is rounded to the scale of those sums, and one
// float32 multiplication takes them to the output's scale.
#pragma once

#include <mutex>
#include <optional>

#include "ops/kernels/int8_convolution.h"
#include "ops/quantized/quantized_tensor.h"

namespace litevm::quantized {

// Where a layer's windows lie. The layer fills in the data and the zero point.
using Geometry = kernels::Int8Input;

// Thread-safe. The weights are packed when they are first needed.
class IntegerLayer {
 public:
  // `weight` is qint8 [outputs, inputs of a group, window...], or if the layer is transposed,
  // [inputs, outputs of a group, window...]. Throws unless the parts agree.
  IntegerLayer(const Context& context, const Tensor& weight, const std::optional<Tensor>& bias,
               int64_t groups = 1, bool is_transposed = false);

  // Shared with other threads, so a model may be given only copies. A missing bias is zeros.
  const Tensor& weight() const { return weight_; }
  const Tensor& bias() const { return bias_; }
  int64_t input_channels() const { return shape_.groups * shape_.inputs; }
  int64_t output_channels() const { return shape_.output_channels(); }

  // Both tensors are dense with their channels last, and are both quint8 or both qint8.
  void run(const Context& context, const Tensor& input, Geometry geometry, bool rectifies,
           const Tensor& output) const;
  // Likewise, from quint8 to float32.
  void run_to_reals(const Context& context, const Tensor& input, Geometry geometry, bool rectifies,
                    const Tensor& output) const;

 private:
  // What takes each channel's sums to the output's scale.
  struct Requantization {
    double input_scale;
    double output_scale;
    bool is_signed;
    Ref<Storage> scales;  // Float32.
    Ref<Storage> biases;  // Int32.
  };

  Requantization requantization(const Context& context, double input_scale, double output_scale,
                                bool is_signed) const;
  const kernels::PackedInt8Filter& packed(const Context& context, kernels::Int8Method method) const;
  void convolve(const Context& context, const Geometry& geometry,
                const kernels::Int8Output& output) const;

  Tensor weight_;
  Tensor bias_;
  Tensor scales_;         // A float64 for each output channel.
  Tensor narrow_scales_;  // The same as float32.
  Tensor zero_points_;    // An int32 for each, or undefined if all are zero.
  std::array<float, 2> scale_range_{};
  kernels::Int8FilterShape shape_;
  mutable std::mutex mutex_;
  mutable std::array<std::optional<kernels::PackedInt8Filter>, 3> packed_;  // By method.
  // That of the first call, which in a statically quantized model is that of every call.
  mutable std::optional<Requantization> usual_;
};

// The parameters that spread the range of a float32 tensor, widened to hold zero, over a dtype.
QParams choose_qparams(const Context& context, const Tensor& real, DType dtype);

// Quantizes with those.
Tensor quantize_dynamically(const Context& context, const Tensor& real,
                            DType dtype = DType::QUInt8);

}  // namespace litevm::quantized
