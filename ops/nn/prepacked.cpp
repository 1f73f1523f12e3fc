// The layers that optimize_for_mobile hands to XNNPACK. A file holds their plain weights, so they
// run on the same kernels as any other.

#include "core/op_table.h"
#include "ops/nn/convolution.h"
#include "ops/nn/known.h"
#include "ops/nn/linear.h"
#include "ops/nn/weights.h"

namespace litevm::nn {
namespace {

// What both kinds of context have.
struct Layer : NativeState {
  // `state` starts with the weight and the bias, and ends with the bounds.
  Layer(Context& context, const Tuple& state, size_t size, size_t weight_rank) {
    LITEVM_CHECK(state.size() == size, "expected a state of {} items, got {}", size, state.size());
    weight = state[0].as_tensor();
    bias = detail::Boxing<std::optional<Tensor>>::unbox(context, state[1]);
    LITEVM_CHECK(weight.rank() == weight_rank && are_plain_weights(weight, bias),
                 "expected a {}-D float32 weight and a bias for each output, got {} and {}",
                 weight_rank, state[0], state[1]);
    Clamp bounds;
    if (!state[size - 2].is_none()) bounds.low = Scalar::from(state[size - 2]).to<float>();
    if (!state[size - 1].is_none()) bounds.high = Scalar::from(state[size - 1]).to<float>();
    LITEVM_CHECK(bounds.low < bounds.high, "expected output_min below output_max, got {} and {}",
                 bounds.low, bounds.high);
    if (bounds.low != Clamp().low || bounds.high != Clamp().high) clamp = bounds;
  }

  Tensor weight;
  std::optional<Tensor> bias;
  std::optional<Clamp> clamp;
};

struct LinearLayer final : Layer {
  LinearLayer(Context& context, const Tuple& state) : Layer(context, state, 4, 2) {}

  Tensor run(Context& context, const Tensor& input) const {
    return linear(context, input, weight, bias, clamp.value_or(Clamp()));
  }
  std::unique_ptr<PreparedOp> prepare(const Epilogue& epilogue, Layout) const {
    return prepare_linear(weight, bias, epilogue);
  }
};

struct ConvolutionLayer final : Layer {
  ConvolutionLayer(Context& context, const Tuple& state)
      : Layer(context, state, 8, 4),
        convolution(weight, bias, detail::Boxing<Dims>::unbox(context, state[2]),
                    detail::Boxing<Dims>::unbox(context, state[3]),
                    detail::Boxing<Dims>::unbox(context, state[4]), state[5].as_int(),
                    Convolution::Backend::Xnnpack) {}

  Tensor run(Context& context, const Tensor& input) const {
    return convolve(context, convolution, input, clamp.value_or(Clamp()));
  }
  std::unique_ptr<PreparedOp> prepare(const Epilogue& epilogue, Layout layout) const {
    return prepare_convolution(convolution, epilogue, layout);
  }

  Convolution convolution;
};

template <class Kind>
std::shared_ptr<const NativeState> restore(Context& context, const Value& state) {
  return std::make_shared<const Kind>(context, state.as_tuple());
}

template <class Kind>
Tensor run(Context& context, Activation input, Object& layer) {
  return layer.native_as<Kind>().run(context, input.tensor);
}

template <class Kind>
std::unique_ptr<PreparedOp> prepare(Context&, KnownArguments arguments, const Epilogue& epilogue,
                                    Layout layout) {
  return unless_invalid([&]() -> std::unique_ptr<PreparedOp> {
    const Kind& layer = arguments[1]->as_object().native_as<Kind>();
    const std::optional<Epilogue> whole = after_clamp(layer.clamp, epilogue);
    return whole ? layer.prepare(*whole, layout) : nullptr;
  });
}

constexpr std::array kRows{
    op<run<ConvolutionLayer>>(
        "prepacked::conv2d_clamp_run(Tensor X, "
        "__torch__.torch.classes.xnnpack.Conv2dOpContext W_prepack) -> Tensor Y")
        .prepare(prepare<ConvolutionLayer>),
    op<run<LinearLayer>>("prepacked::linear_clamp_run(Tensor X, "
                         "__torch__.torch.classes.xnnpack.LinearOpContext W_prepack) -> Tensor Y")
        .prepare(prepare<LinearLayer>),
};

constexpr std::array kClasses{
    ClassRow{"__torch__.torch.classes.xnnpack.Conv2dOpContext", restore<ConvolutionLayer>},
    ClassRow{"__torch__.torch.classes.xnnpack.LinearOpContext", restore<LinearLayer>},
};

}  // namespace
}  // namespace litevm::nn

namespace litevm {

extern constinit const OpTable prepacked_operators{nn::kRows, nn::kClasses};

}  // namespace litevm
