// PyTorch's spellings of a convolution.

#include "core/copy.h"
#include "core/op_table.h"
#include "ops/nn/convolution.h"
#include "ops/nn/images.h"
#include "ops/nn/known.h"
#include "ops/nn/transposed_convolution.h"

namespace litevm::nn {
namespace {

using Bias = std::optional<Tensor>;

template <size_t Spatial>
Convolution fixed_convolution(const Tensor& weight, const Bias& bias, const Dims& stride,
                              const Dims& padding, const Dims& dilation, int64_t groups) {
  LITEVM_CHECK(weight.rank() == Spatial + 2, "expected a {}-D weight, got {}", Spatial + 2,
               weight.shape());
  return {weight, bias, stride, padding, dilation, groups};
}

Convolution any_convolution(const Tensor& weight, const Bias& bias, const Dims& stride,
                            const Dims& padding, const Dims& dilation, bool transposed,
                            const Dims& output_padding, int64_t groups) {
  LITEVM_CHECK(!transposed, "a transposed convolution cannot be prepared");
  Convolution convolution(weight, bias, stride, padding, dilation, groups);
  per_dimension("output_padding", output_padding, convolution.stride.size(), 0);
  return convolution;
}

template <size_t Spatial>
Tensor conv(Context& context, Activation input, const Tensor& weight, const Bias& bias,
            const Dims& stride, const Dims& padding, const Dims& dilation, int64_t groups) {
  check_rank(input.tensor, Spatial);
  const Convolution settings =
      fixed_convolution<Spatial>(weight, bias, stride, padding, dilation, groups);
  if (input->rank() == weight.rank()) return convolve(context, settings, input.tensor);
  // An unbatched volume is 4-D, so it may be relaid.
  if (is_relaid(input.tensor)) settle_layout(context, input.tensor);
  return drop_batch(convolve(context, settings, add_batch(input.tensor)));
}

// `input` is batched. What "same" cannot split evenly goes on the far side.
Tensor convolution_mode(Context& context, const Tensor& input, const Tensor& weight,
                        const Bias& bias, const Dims& stride, const std::string& padding,
                        const Dims& dilation, int64_t groups) {
  Convolution settings(weight, bias, stride, {0}, dilation, groups);
  if (padding == "valid" || input.rank() != weight.rank())
    return convolve(context, settings, input);
  LITEVM_CHECK(padding == "same", "expected padding to be 'valid' or 'same', got '{}'", padding);
  const size_t spatial = settings.stride.size();
  LITEVM_CHECK(settings.stride == Dims(spatial, 1),
               "padding='same' is not supported for strided convolutions, got stride {}", stride);
  Dims near;
  Dims shape = input.shape();
  for (size_t axis = 0; axis < spatial; ++axis) {
    near.push_back((settings.extent[axis] - 1) / 2);
    shape[2 + axis] = checked_add(shape[2 + axis], (settings.extent[axis] - 1) % 2);
  }
  settings.padding = per_dimension("padding", near, spatial, 0);
  if (input.shape() == IntSpan(shape)) return convolve(context, settings, input);
  const Tensor padded = context.empty(shape, input.dtype(), apparent_format(input));
  fill(context, padded, 0.0);
  copy_into(context, padded.view_with(input.shape(), padded.strides(), 0), input);
  return convolve(context, settings, padded);
}

template <size_t Spatial>
Tensor conv_mode(Context& context, const Tensor& input, const Tensor& weight, const Bias& bias,
                 const Dims& stride, const std::string& padding, const Dims& dilation,
                 int64_t groups) {
  check_rank(input, Spatial);
  const bool is_batched = input.rank() == Spatial + 2;
  const Tensor result = convolution_mode(context, is_batched ? input : add_batch(input), weight,
                                         bias, stride, padding, dilation, groups);
  return is_batched ? result : drop_batch(result);
}

template <size_t Spatial>
Tensor conv_transpose(Context& context, const Tensor& input, const Tensor& weight, const Bias& bias,
                      const Dims& stride, const Dims& padding, const Dims& output_padding,
                      int64_t groups, const Dims& dilation) {
  check_rank(input, Spatial);
  const Convolution adjoint =
      fixed_convolution<Spatial>(weight, {}, stride, padding, dilation, groups);
  const bool is_batched = input.rank() == weight.rank();
  const Tensor result = convolve_transposed(context, adjoint, is_batched ? input : add_batch(input),
                                            bias, output_padding);
  return is_batched ? result : drop_batch(result);
}

// The flags only steer cuDNN.
template <class... Flags>
Tensor convolution(Context& context, Activation input, const Tensor& weight, const Bias& bias,
                   const Dims& stride, const Dims& padding, const Dims& dilation, bool transposed,
                   const Dims& output_padding, int64_t groups, Flags...) {
  const Convolution settings = any_convolution(weight, transposed ? Bias() : bias, stride, padding,
                                               dilation, false, output_padding, groups);
  if (!transposed) return convolve(context, settings, input.tensor);
  if (is_relaid(input.tensor)) settle_layout(context, input.tensor);
  return convolve_transposed(context, settings, input.tensor, bias, output_padding);
}

// `Describe` takes the arguments that follow the input.
template <auto Describe>
std::unique_ptr<PreparedOp> prepare(Context& context, KnownArguments arguments,
                                    const Epilogue& epilogue, Layout layout) {
  const auto describe = [&]<class... P>(Convolution (*)(P...)) {
    return [&]<size_t... I>(std::index_sequence<I...>) {
      return Describe(known<std::remove_cvref_t<P>>(context, arguments, I + 1)...);
    }
    (std::index_sequence_for<P...>());
  };
  return unless_invalid([&] { return prepare_convolution(describe(Describe), epilogue, layout); });
}

constexpr std::array kRows{
    op<conv<1>>(
        "aten::conv1d(Tensor input, Tensor weight, Tensor? bias=None, SymInt[1] stride=[1], "
        "SymInt[1] padding=[0], SymInt[1] dilation=[1], SymInt groups=1) -> Tensor")
        .prepare(prepare<fixed_convolution<1>>),
    op<conv<2>>(
        "aten::conv2d(Tensor input, Tensor weight, Tensor? bias=None, SymInt[2] stride=[1, 1], "
        "SymInt[2] padding=[0, 0], SymInt[2] dilation=[1, 1], SymInt groups=1) -> Tensor")
        .prepare(prepare<fixed_convolution<2>>),
    op<conv<3>>(
        "aten::conv3d(Tensor input, Tensor weight, Tensor? bias=None, SymInt[3] stride=[1, 1, "
        "1], SymInt[3] padding=[0, 0, 0], SymInt[3] dilation=[1, 1, 1], "
        "SymInt groups=1) -> Tensor"),
    op<conv_transpose<1>>(
        "aten::conv_transpose1d(Tensor input, Tensor weight, Tensor? bias=None, "
        "SymInt[1] stride=[1], SymInt[1] padding=[0], SymInt[1] output_padding=[0], "
        "SymInt groups=1, SymInt[1] dilation=[1]) -> Tensor"),
    op<conv_transpose<2>>(
        "aten::conv_transpose2d.input(Tensor input, Tensor weight, Tensor? bias=None, "
        "SymInt[2] stride=[1, 1], SymInt[2] padding=[0, 0], SymInt[2] output_padding=[0, 0], "
        "SymInt groups=1, SymInt[2] dilation=[1, 1]) -> Tensor"),
    op<conv_transpose<3>>(
        "aten::conv_transpose3d.input(Tensor input, Tensor weight, Tensor? bias=None, "
        "SymInt[3] stride=[1, 1, 1], SymInt[3] padding=[0, 0, 0], SymInt[3] output_padding=[0, "
        "0, 0], SymInt groups=1, SymInt[3] dilation=[1, 1, 1]) -> Tensor"),
    op<conv_mode<1>>("aten::conv1d.padding(Tensor input, Tensor weight, Tensor? bias=None, "
                     "SymInt[1] stride=[1], str padding=\"valid\", SymInt[1] dilation=[1], "
                     "SymInt groups=1) -> Tensor"),
    op<conv_mode<2>>("aten::conv2d.padding(Tensor input, Tensor weight, Tensor? bias=None, "
                     "SymInt[2] stride=[1, 1], str padding=\"valid\", SymInt[2] dilation=[1, 1], "
                     "SymInt groups=1) -> Tensor"),
    op<conv_mode<3>>(
        "aten::conv3d.padding(Tensor input, Tensor weight, Tensor? bias=None, "
        "SymInt[3] stride=[1, 1, 1], str padding=\"valid\", SymInt[3] dilation=[1, 1, 1], "
        "SymInt groups=1) -> Tensor"),
    op<convolution_mode>(
        "aten::_convolution_mode(Tensor input, Tensor weight, Tensor? bias, SymInt[] stride, "
        "str padding, SymInt[] dilation, SymInt groups) -> Tensor"),
    op<convolution<>>("aten::convolution(Tensor input, Tensor weight, Tensor? bias, "
                      "SymInt[] stride, SymInt[] padding, SymInt[] dilation, bool transposed, "
                      "SymInt[] output_padding, SymInt groups) -> Tensor")
        .prepare(prepare<any_convolution>)
        .out("out"),
    op<convolution<bool, bool, bool, bool>>(
        "aten::_convolution(Tensor input, Tensor weight, Tensor? bias, SymInt[] stride, "
        "SymInt[] padding, SymInt[] dilation, bool transposed, SymInt[] output_padding, "
        "SymInt groups, bool benchmark, bool deterministic, bool cudnn_enabled, bool allow_tf32) "
        "-> Tensor")
        .prepare(prepare<any_convolution>),
    op<convolution<bool, bool, bool>>(
        "aten::_convolution.deprecated(Tensor input, Tensor weight, Tensor? bias, SymInt[] stride, "
        "SymInt[] padding, SymInt[] dilation, bool transposed, int[] output_padding, "
        "SymInt groups, bool benchmark, bool deterministic, bool cudnn_enabled) -> Tensor")
        .prepare(prepare<any_convolution>),
};

}  // namespace
}  // namespace litevm::nn

namespace litevm {

extern constinit const OpTable convolution_operators{nn::kRows};

}  // namespace litevm
