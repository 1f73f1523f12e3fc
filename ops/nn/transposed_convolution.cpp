// A pointwise convolution gives what each input position contributes through each tap, and those
// contributions are then added into place.

#include "ops/nn/transposed_convolution.h"

#include "core/copy.h"
#include "core/dtypes.h"
#include "core/wrapping.h"
#include "ops/kernels/parallel.h"
#include "ops/nn/images.h"
#include "ops/nn/volumes.h"

namespace litevm::nn {
namespace {

using kernels::Axis;
using kernels::Range;

void check_operands(const Convolution& adjoint, const Tensor& input,
                    const std::optional<Tensor>& bias, int64_t channels) {
  const Tensor& weight = adjoint.weight;
  LITEVM_CHECK(input.rank() == weight.rank() && input.size(1) == weight.size(0),
               "transposed weight {} needs a {}-D input with {} channels, got {}", weight.shape(),
               weight.rank(), weight.size(0), input.shape());
  LITEVM_CHECK(input.dtype() == weight.dtype() && (!bias || bias->dtype() == weight.dtype()),
               "expected a {} input and bias to match the weight, got {} and {}", weight.dtype(),
               input.dtype(), bias.value_or(weight).dtype());
  LITEVM_CHECK(channels > 0, "expected some output channels, got weight {}", weight.shape());
  LITEVM_CHECK(input.numel() > 0 || input.size(0) == 0, "only the batch may be empty, got input {}",
               input.shape());
  if (!bias) return;
  LITEVM_CHECK(bias->shape() == IntSpan{channels},
               "transposed weight {} needs a bias of shape [{}], got {}", weight.shape(), channels,
               bias->shape());
}

// The adjoint's windows: an axis's `input` is the size of our result, and its `output` our input's.
Volume volume_of(const Convolution& adjoint, const Tensor& input, IntSpan output_padding) {
  const size_t spatial = adjoint.stride.size();
  const Dims extra = per_dimension("output_padding", output_padding, spatial, 0);
  Volume volume;
  for (size_t i = 0; i < spatial; ++i) {
    LITEVM_CHECK(extra[i] < std::max(adjoint.stride[i], adjoint.dilation[i]),
                 "output padding must be smaller than either stride {} or dilation {}, got {}",
                 adjoint.stride, adjoint.dilation, extra);
    const int64_t span =
        checked_add(checked_mul(input.size(2 + i) - 1, adjoint.stride[i]), adjoint.extent[i]);
    const int64_t size = checked_add(span, extra[i] - 2 * adjoint.padding[i]);
    LITEVM_CHECK(size > 0, "padding {} leaves no output for input {} and weight {}",
                 adjoint.padding, input.shape(), adjoint.weight.shape());
    volume[volume.size() - spatial + i] = {size,
                                           input.size(2 + i),
                                           adjoint.weight.size(2 + i),
                                           adjoint.stride[i],
                                           adjoint.padding[i],
                                           adjoint.dilation[i]};
  }
  return volume;
}

// Contiguous, and ordered by image, output channel, tap and input position.
Tensor contributions(Context& context, const Convolution& adjoint, const Tensor& input,
                     DType dtype) {
  const Tensor weight = contiguous(context, adjoint.weight, dtype);
  const int64_t inputs = weight.size(0) / adjoint.groups;
  const int64_t outputs = weight.numel() / weight.size(0);
  const Tensor swapped = weight.view_with({adjoint.groups, outputs, inputs},
                                          {inputs * outputs, 1, outputs}, weight.offset());
  const Convolution pointwise(reshaped(context, swapped, {adjoint.groups * outputs, inputs, 1, 1}),
                              {}, {1}, {0}, {1}, adjoint.groups);
  const Dims row{input.size(0), input.size(1), 1, count_elements(input.shape().subspan(2))};
  return contiguous(context, convolve(context, pointwise,
                                      reshaped(context, contiguous(context, input, dtype), row)));
}

// Adds one tap's contributions to one channel of one image, and returns the next tap's.
template <class T>
const T* add_tap(const Volume& volume, int64_t tap, const T* from, T* to) {
  const auto& [z, y, x] = volume;
  const int64_t kx = tap % x.kernel;
  const int64_t ky = tap / x.kernel % y.kernel;
  const int64_t kz = tap / x.kernel / y.kernel;
  for (int64_t i = 0; i < z.output; ++i) {
    for (int64_t j = 0; j < y.output; ++j, from += x.output) {
      if (!z.contains(z.source(i, kz)) || !y.contains(y.source(j, ky))) continue;
      T* row = to + (z.source(i, kz) * y.input + y.source(j, ky)) * x.input;
      for (int64_t k = 0; k < x.output; ++k) {
        const int64_t at = x.source(k, kx);
        if (x.contains(at)) row[at] = static_cast<T>(static_cast<Wrapping<T>>(row[at]) + from[k]);
      }
    }
  }
  return from;
}

template <class T>
void add_all(const Context& context, const Volume& volume, const Tensor& parts,
             const std::optional<Tensor>& bias, const Tensor& result) {
  const int64_t channels = result.size(1);
  const int64_t planes = result.size(0) * channels;
  const int64_t plane_size = result.numel() / planes;
  const int64_t part_size = parts.numel() / planes;
  kernels::parallel_rows(context, planes, part_size, [&](Range range) {
    for (int64_t plane = range.begin; plane < range.end; ++plane) {
      T* to = result.data<T>() + plane * plane_size;
      std::fill_n(to, plane_size, bias ? bias->data<T>()[plane % channels] : T{});
      const T* from = parts.data<T>() + plane * part_size;
      for (int64_t tap = 0; tap < parts.size(1) / channels; ++tap)
        from = add_tap(volume, tap, from, to);
    }
  });
}

}  // namespace

Tensor convolve_transposed(Context& context, const Convolution& adjoint, const Tensor& input,
                           const std::optional<Tensor>& bias, IntSpan output_padding) {
  const int64_t channels = checked_mul(adjoint.weight.size(1), adjoint.groups);
  check_operands(adjoint, input, bias, channels);
  const Volume volume = volume_of(adjoint, input, output_padding);
  Dims shape{input.size(0), channels};
  for (const Axis& axis : std::span(volume).last(adjoint.stride.size()))
    shape.push_back(axis.input);
  if (input.numel() == 0) return context.empty(shape, input.dtype());

  const DType dtype = working_dtype(input.dtype());
  const Tensor result = context.empty(shape, dtype);
  const Tensor parts = contributions(context, adjoint, input, dtype);
  std::optional<Tensor> shift;
  if (bias) shift = contiguous(context, *bias, dtype);
  dispatch(Elements<float, double, int64_t>(), dtype,
           [&]<class T>() { add_all<T>(context, volume, parts, shift, result); });
  return contiguous(context, result, input.dtype(), inherited_format(input, adjoint.weight));
}

}  // namespace litevm::nn
