// The two gradients that ExecuTorch has kernels for, made from forward operators.

#include "core/op_table.h"
#include "ops/creation/zeros.h"
#include "ops/indexing/gather.h"
#include "ops/linalg/batches.h"
#include "ops/nn/transposed_convolution.h"
#include "ops/nn/volumes.h"
#include "ops/reduction/totals.h"
#include "ops/tensor/checks.h"
#include "ops/tensor/reorder.h"
#include "ops/tensor/reshape.h"
#include "ops/tensor/views.h"

namespace litevm::executorch {
namespace {

using linalg::joined;
using nn::Convolution;
using nn::TransposedConvolution;

// The part of `tensor` that starts at its first element and has that shape.
Tensor corner(Tensor tensor, IntSpan shape) {
  for (size_t axis = 0; axis < shape.size(); ++axis)
    tensor = narrow(tensor, static_cast<int64_t>(axis), 0, shape[axis]);
  return tensor;
}

// The transpose of `forward`, from `windows`, which has the shape of its result, back to `shape`.
Tensor spread(Context& context, const Convolution& forward, const Tensor& windows, IntSpan shape) {
  Dims unread;
  for (size_t i = 0; i < forward.stride.size(); ++i)
    unread.push_back((shape[2 + i] + 2 * forward.padding[i] - forward.extent[i]) %
                     forward.stride[i]);
  return convolve(context, TransposedConvolution(forward, std::nullopt, unread), windows);
}

// Each tap sums over the batch and the windows. That is a convolution of `source` with `windows`,
// in which batch and channels change places, and so do stride and dilation.
Tensor weight_gradient(Context& context, const Convolution& forward, const Tensor& source,
                       const Tensor& windows) {
  const IntSpan shape = forward.weight.shape();
  if (source.numel() == 0) return zeros(context, shape, source.dtype());
  const int64_t batch = source.size(0);
  const IntSpan sizes = source.shape().subspan(2);
  const Tensor grouped = reshape(context, source, joined({batch, forward.groups, shape[1]}, sizes));
  const Tensor by_channel =
      reshape(context, transpose(grouped, 0, 2), joined({shape[1], forward.groups * batch}, sizes));
  const Convolution correlation(transpose(windows, 0, 1), std::nullopt, forward.dilation,
                                forward.padding, forward.stride, forward.groups);
  return corner(transpose(convolve(context, correlation, by_channel), 0, 1), shape);
}

void check_gradient(const Tensor& gradient, IntSpan shape, DType dtype) {
  LITEVM_CHECK(gradient.shape() == shape && gradient.dtype() == dtype,
               "expected a {} grad_output of shape {}, got {} of shape {}", dtype, shape,
               gradient.dtype(), gradient.shape());
}

Dims transposed_shape(const TransposedConvolution& convolution, const Tensor& input) {
  const Convolution& adjoint = convolution.adjoint;
  LITEVM_CHECK(input.rank() == adjoint.weight.rank() && input.size(1) == adjoint.weight.size(0),
               "input {} does not fit transposed weight {}", input.shape(), adjoint.weight.shape());
  Dims shape{input.size(0), convolution.channels};
  for (size_t i = 0; i < adjoint.stride.size(); ++i) {
    const int64_t span =
        checked_add(checked_mul(input.size(2 + i) - 1, adjoint.stride[i]), adjoint.extent[i]);
    shape.push_back(checked_add(span, convolution.output_padding[i] - 2 * adjoint.padding[i]));
  }
  return shape;
}

// A gradient that is not wanted is empty.
std::tuple<Tensor, Tensor, Tensor> convolution_backward(Context& context, const Tensor& gradient,
                                                        const Tensor& input, const Tensor& weight,
                                                        const std::optional<Dims>& /*bias_sizes*/,
                                                        const Dims& stride, const Dims& padding,
                                                        const Dims& dilation, bool is_transposed,
                                                        const Dims& output_padding, int64_t groups,
                                                        const std::vector<bool>& wanted) {
  LITEVM_CHECK(wanted.size() == 3, "expected 3 flags in output_mask, got {}", wanted.size());
  check_floating(input);
  const Convolution forward(weight, std::nullopt, stride, padding, dilation, groups);
  check_gradient(gradient,
                 is_transposed ? transposed_shape({forward, std::nullopt, output_padding}, input)
                               : convolved_shape(forward, input),
                 input.dtype());
  const Tensor& source = is_transposed ? gradient : input;
  const Tensor& windows = is_transposed ? input : gradient;
  const MemoryFormat format = result_format(forward, source, convolved_shape(forward, source));

  const auto if_wanted = [&](size_t index, FunctionRef<Tensor()> compute) {
    return wanted[index] ? compute() : context.empty({0}, input.dtype());
  };
  const auto of_input = [&] {
    const Tensor whole = is_transposed ? convolve(context, forward, gradient)
                                       : spread(context, forward, gradient, input.shape());
    return clone(context, corner(whole, input.shape()), format);
  };
  const auto of_weight = [&] {
    return clone(context, weight_gradient(context, forward, source, windows), format);
  };
  const auto of_bias = [&] {
    const Dims others = linalg::other_axes(gradient, {1});
    return reduction::sum(context, gradient, reduction::Axes::of(gradient, others, false));
  };
  return {if_wanted(0, of_input), if_wanted(1, of_weight), if_wanted(2, of_bias)};
}

Tensor max_pool2d_backward(Context& context, const Tensor& gradient, const Tensor& self,
                           const Dims& kernel_size, const Dims& stride, const Dims& padding,
                           const Dims& dilation, bool ceil_mode, const Tensor& indices) {
  check_floating(self);
  const Dims pooled = nn::pooled_shape(
      self, 2, nn::sliding_windows(self, 2, kernel_size, stride, padding, dilation, ceil_mode));
  check_gradient(gradient, pooled, self.dtype());
  LITEVM_CHECK(indices.shape() == IntSpan(pooled), "expected indices of shape {}, got {}", pooled,
               indices.shape());
  const size_t axis = self.rank() - 2;
  const auto planes = [&](const Tensor& images) {
    const IntSpan shape = images.shape();
    return reshape(context, images, joined(shape.first(axis), {count_elements(shape.last(2))}));
  };
  const Tensor result = zeros(context, self.shape(), self.dtype());
  if (result.numel() > 0) {
    put(context, indexing::select_elements(context, planes(result), axis, planes(indices)),
        planes(gradient), indexing::Combine::Add);
  }
  return contiguous(context, result, apparent_format(self));
}

constexpr std::array kRows{
    op<convolution_backward>(
        "aten::convolution_backward(Tensor grad_output, Tensor input, Tensor weight, SymInt[]? "
        "bias_sizes, SymInt[] stride, SymInt[] padding, SymInt[] dilation, bool transposed, "
        "SymInt[] output_padding, SymInt groups, bool[3] output_mask) -> (Tensor, Tensor, Tensor)")
        .out("out"),
    op<max_pool2d_backward>("aten::max_pool2d_with_indices_backward(Tensor grad_output, Tensor "
                            "self, int[2] kernel_size, int[2] stride, int[2] padding, int[2] "
                            "dilation, bool ceil_mode, Tensor indices) -> Tensor")
        .out("grad_input")
        .with(Trait::ExactOut),
};

}  // namespace
}  // namespace litevm::executorch

namespace litevm {

extern constinit const OpTable gradient_operators = selected<executorch::kRows>();

}  // namespace litevm
