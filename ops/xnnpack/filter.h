// The integer weights of a layer, and its float32 or int32 values for each output channel.
#pragma once

#include <mutex>
#include <optional>

#include "ops/kernels/int8_convolution.h"

namespace litevm::xnnpack {

// Thread-safe. The weights are packed when they are first needed.
class Filter {
 public:
  // `weight` is int8 [outputs, height, width, inputs of a group], or [outputs, inputs]. If `inputs`
  // is given, it is instead uint8 [outputs, half that many] as for check_nibbles().
  Filter(const Tensor& weight, int64_t zero_point, int64_t groups = 1, bool is_transposed = false,
         std::optional<int64_t> inputs = std::nullopt);

  const kernels::Int8FilterShape& shape() const { return shape_; }

  // `totals`, if given, is filled by the call that packs the weights.
  const kernels::PackedInt8Filter& packed_for(const Context& context,
                                              const kernels::Int8Input& input,
                                              const kernels::Int8Output& output,
                                              int32_t* totals = nullptr) const;

  void convolve(const Context& context, const kernels::Int8Input& input,
                const kernels::Int8Output& output) const {
    kernels::convolve_int8(context, packed_for(context, input, output), input, output);
  }

 private:
  Tensor weight_;
  int32_t zero_point_;
  kernels::Int8FilterShape shape_;
  mutable std::mutex mutex_;
  mutable std::array<std::optional<kernels::PackedInt8Filter>, 3> packed_;  // By method.
};

// Throws unless each row has that many 4-bit weights. The low nibble is first, and 8 stands for 0.
void check_nibbles(const Tensor& weight, int64_t inputs);
// Those weights as int8.
Tensor widen_nibbles(const Context& context, const Tensor& weight, int64_t inputs);

// Memory that may outlive the call, for `channels` values of four bytes.
Ref<Storage> allocate_channels(const Context& context, int64_t channels);

// Float32, from one valid scale or one for each channel.
Ref<Storage> channel_scales(const Context& context, const Tensor& scales, int64_t channels);

// Of `dtype`, which is float32 or int32. A missing bias is zeros.
Ref<Storage> channel_bias(const Context& context, const std::optional<Tensor>& bias, DType dtype,
                          int64_t channels);

}  // namespace litevm::xnnpack
