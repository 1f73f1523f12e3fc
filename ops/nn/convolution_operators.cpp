// PyTorch's spellings of a convolution.

#include "core/op_table.h"
#include "ops/nn/convolution.h"
#include "ops/nn/images.h"
#include "ops/nn/known.h"

namespace litevm::nn {
namespace {

using Bias = std::optional<Tensor>;

Convolution planar_convolution(const Tensor& weight, const Bias& bias, const Dims& stride,
                               const Dims& padding, const Dims& dilation, int64_t groups) {
  LITEVM_CHECK(weight.rank() == 4, "expected a 4-D weight, got {}", weight.shape());
  return {weight, bias, stride, padding, dilation, groups};
}

Convolution any_convolution(const Tensor& weight, const Bias& bias, const Dims& stride,
                            const Dims& padding, const Dims& dilation, bool transposed,
                            const Dims& output_padding, int64_t groups) {
  LITEVM_CHECK(!transposed, "transposed convolution is not implemented");
  Convolution convolution(weight, bias, stride, padding, dilation, groups);
  per_dimension("output_padding", output_padding, convolution.stride.size(), 0);
  return convolution;
}

Tensor conv2d(Context& context, Activation input, const Tensor& weight, const Bias& bias,
              const Dims& stride, const Dims& padding, const Dims& dilation, int64_t groups) {
  LITEVM_CHECK(input->rank() == 3 || input->rank() == 4,
               "expected a 3-D (unbatched) or 4-D (batched) input, got {}", input->shape());
  const Convolution settings = planar_convolution(weight, bias, stride, padding, dilation, groups);
  if (input->rank() == 4) return convolve(context, settings, input.tensor);
  return drop_batch(convolve(context, settings, add_batch(input.tensor)));
}

// The flags only steer cuDNN.
template <class... Flags>
Tensor convolution(Context& context, Activation input, const Tensor& weight, const Bias& bias,
                   const Dims& stride, const Dims& padding, const Dims& dilation, bool transposed,
                   const Dims& output_padding, int64_t groups, Flags...) {
  return convolve(
      context,
      any_convolution(weight, bias, stride, padding, dilation, transposed, output_padding, groups),
      input.tensor);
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
    op<conv2d>("aten::conv2d(Tensor input, Tensor weight, Tensor? bias=None, "
               "SymInt[2] stride=[1, 1], SymInt[2] padding=[0, 0], SymInt[2] dilation=[1, 1], "
               "SymInt groups=1) -> Tensor")
        .prepare(prepare<planar_convolution>),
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
