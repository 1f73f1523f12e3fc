// What convolve() and the prepared convolutions are both made of.
#pragma once

#include <string>

#include "ops/kernels/images.h"
#include "ops/nn/convolution.h"

namespace litevm::nn {

// Why such an input cannot be convolved, or nothing if it can.
std::optional<std::string> misfit(const Convolution& convolution, IntSpan input, DType dtype);

// These three take an input that fits and has elements.
Dims result_shape(const Convolution& convolution, IntSpan input);
MemoryFormat image_format(const Convolution& convolution, MemoryFormat input, IntSpan shape);
kernels::Windows windows_of(const Convolution& convolution, IntSpan input, IntSpan shape);

// A 4-D tensor as the float32 kernels read it, copied only if they cannot read it in place.
struct FloatImages {
  FloatImages(const Context& context, const Tensor& input, bool may_be_planar);

  Tensor tensor;
  kernels::Images images;
};

// A 1-D convolution, as one over images of height 1.
Convolution over_rows(const Convolution& line);

// A 3-D convolution, as a 2-D one over images whose channels are the slices that the kernel covers.
Convolution over_slices(const Context& context, const Convolution& convolution);
Tensor convolve_volumes(const Context& context, const Convolution& convolution, const Tensor& input,
                        FunctionRef<Tensor(const Tensor& slices)> convolve_slices);

}  // namespace litevm::nn
