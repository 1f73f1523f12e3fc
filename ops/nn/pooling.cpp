// Pooling over two spatial dimensions.

#include "ops/kernels/pooling.h"

#include "core/copy.h"
#include "core/op_table.h"
#include "ops/nn/images.h"
#include "ops/nn/plain.h"

namespace litevm::nn {
namespace {

using kernels::Axis;
using kernels::Windows;

struct PoolKernels {
  decltype(&kernels::max_pool) floats;
  decltype(&plain_max_pool) others;
};

// `self` may lack its batch dimension.
Tensor pool(Context& context, const Tensor& self, const Axis& y, const Axis& x,
            const PoolKernels& pooling) {
  if (self.rank() == 3) {
    const Tensor result = drop_batch(pool(context, add_batch(self), y, x, pooling));
    return contiguous(context, result);
  }
  const DType dtype = working_dtype(self.dtype());
  const MemoryFormat format = apparent_format(self);
  const Dims shape{self.size(0), self.size(1), y.output, x.output};
  if (count_elements(shape) == 0) return context.empty(shape, self.dtype(), format);

  const Windows windows{self.size(0), y, x};
  const Tensor input = channels_last(context, self, dtype);
  const Tensor result = empty_channels_last(context, shape, dtype, format);
  if (dtype == DType::Float32) {
    pooling.floats(context, windows, self.size(1), input.data<float>(), result.data<float>());
  } else {
    pooling.others(context, windows, input, result);
  }
  return deliver(context, result, self.dtype(), format,
                 is_relaid(self) ? Layout::Free : Layout::Exact);
}

void check_rank(const Tensor& self) {
  LITEVM_CHECK(self.rank() == 3 || self.rank() == 4,
               "expected a 3-D (unbatched) or 4-D (batched) input, got {}", self.shape());
}

// The number of windows along `axis`, which may be zero or less.
int64_t count_windows(const Axis& axis, bool ceil_mode) {
  const int64_t extent = (axis.kernel - 1) * axis.dilation + 1;
  const int64_t room = checked_add(axis.input, 2 * axis.padding) - extent;
  if (!ceil_mode) return room < 0 ? 0 : room / axis.stride + 1;
  const int64_t count = kernels::divide_up(room, axis.stride) + 1;
  // The last window may not start in the padding on the far side.
  return checked_mul(count - 1, axis.stride) >= axis.input + axis.padding ? count - 1 : count;
}

Tensor max_pool2d(Context& context, Activation self, const Dims& kernel_size, const Dims& stride,
                  const Dims& padding, const Dims& dilation, bool ceil_mode) {
  const Dims sizes = per_dimension("kernel_size", kernel_size, 2, 1);
  const Dims strides = stride.empty() ? sizes : per_dimension("stride", stride, 2, 1);
  const Dims paddings = per_dimension("padding", padding, 2, 0);
  const Dims dilations = per_dimension("dilation", dilation, 2, 1);
  check_rank(self.tensor);
  const IntSpan image = self->shape().last(3);
  LITEVM_CHECK(count_elements(image) > 0, "only the batch may be empty, got input {}",
               self->shape());

  const auto axis = [&](size_t i) {
    LITEVM_CHECK(paddings[i] <= sizes[i] / 2,
                 "expected padding of at most half of kernel_size {}, got {}", sizes, paddings);
    Axis result{image[1 + i], 0, sizes[i], strides[i], paddings[i], dilations[i]};
    result.output = count_windows(result, ceil_mode);
    LITEVM_CHECK(result.output > 0,
                 "input {} is too small for kernel_size {} with dilation {} and padding {}",
                 self->shape(), sizes, dilations, paddings);
    return result;
  };
  return pool(context, self.tensor, axis(0), axis(1), {kernels::max_pool, plain_max_pool});
}

Tensor adaptive_avg_pool2d(Context& context, Activation self, const Dims& output_size) {
  LITEVM_CHECK(output_size.size() == 2 && output_size[0] >= 0 && output_size[1] >= 0,
               "expected output_size to be two sizes, got {}", output_size);
  LITEVM_CHECK(is_floating(self->dtype()), "not implemented for {} tensors", self->dtype());
  // PyTorch computes a global pool as a mean, which takes any leading dimensions and empty images.
  const bool is_mean = output_size == Dims{1, 1} && self->rank() >= 2;
  const auto axis = [&](size_t i) {
    const int64_t size = self->shape().last(2)[i];
    checked_mul(size, output_size[i]);
    return Axis{.input = size, .output = output_size[i]};
  };
  const PoolKernels average{kernels::adaptive_average_pool, plain_average_pool};
  if (is_mean && (self->rank() != 4 || self->numel() == 0)) {
    Dims shape = self->shape();
    shape[shape.size() - 2] = shape.back() = 1;
    if (self->numel() == 0) {
      Tensor result = context.empty(shape, self->dtype());
      fill(context, result, std::numeric_limits<double>::quiet_NaN());
      return result;
    }
    const Tensor dense = contiguous(context, self.tensor);
    const Dims planes{1, count_elements(shape), axis(0).input, axis(1).input};
    const Tensor input = dense.view_with(planes, strides_for(planes), dense.offset());
    return pool(context, input, axis(0), axis(1), average).view_with(shape, strides_for(shape), 0);
  }
  check_rank(self.tensor);
  LITEVM_CHECK(axis(0).input > 0 && axis(1).input > 0,
               "expected a height and width that are not zero, got input {}", self->shape());
  return pool(context, self.tensor, axis(0), axis(1), average);
}

constexpr std::array kRows{
    op<max_pool2d>("aten::max_pool2d(Tensor self, int[2] kernel_size, int[2] stride=[], "
                   "int[2] padding=0, int[2] dilation=1, bool ceil_mode=False) -> Tensor"),
    op<adaptive_avg_pool2d>(
        "aten::adaptive_avg_pool2d(Tensor self, SymInt[2] output_size) -> Tensor")
        .out("out"),
};

}  // namespace
}  // namespace litevm::nn

namespace litevm {

extern constinit const OpTable pooling_operators{nn::kRows};

}  // namespace litevm
