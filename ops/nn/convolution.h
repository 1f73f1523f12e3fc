// Convolution over tensors: its settings, its shapes and the layout of its result.
#pragma once

#include <optional>

#include "core/layout.h"
#include "core/prepared_op.h"
#include "core/shape.h"
#include "ops/kernels/window.h"

namespace litevm::nn {

// Everything about a convolution but its input. The constructor checks that the parts agree.
struct Convolution {
  // Whose rule gives the format that the result has in PyTorch.
  enum class Backend : bool { Aten, Xnnpack };

  Convolution(Tensor weight, std::optional<Tensor> bias, IntSpan stride, IntSpan padding,
              IntSpan dilation, int64_t group_count, Backend rules = Backend::Aten);

  Tensor weight;
  std::optional<Tensor> bias;
  // Each of these has a value for each spatial dimension.
  Dims stride;
  Dims padding;
  Dims dilation;
  Dims extent;  // From a window's first tap to its last.
  int64_t groups;
  Backend backend;
};

// The shape of the result. Throws unless the batched `input` can be convolved.
Dims convolved_shape(const Convolution& convolution, const Tensor& input);
// The format that PyTorch gives that result, and where the windows of a 2-D convolution lie.
MemoryFormat result_format(const Convolution& convolution, const Tensor& input, IntSpan shape);
kernels::Windows windows_of(const Convolution& convolution, const Tensor& input, IntSpan shape);

// `input` is batched, and may be relaid. `clamp` applies to float32 only.
Tensor convolve(Context& context, const Convolution& convolution, const Tensor& input,
                const Clamp& clamp = {});

// Any kind of convolution of complex tensors, from four of real ones.
Tensor convolve_complex(Context& context, const Tensor& input, const Tensor& weight,
                        const std::optional<Tensor>& bias,
                        FunctionRef<Tensor(const Tensor& input, const Tensor& weight,
                                           const std::optional<Tensor>& bias)>
                            convolve_real);

// Null unless the weights are float32 and the epilogue fits them.
std::unique_ptr<PreparedOp> prepare_convolution(const Convolution& convolution,
                                                const Epilogue& epilogue, Layout layout);

}  // namespace litevm::nn
