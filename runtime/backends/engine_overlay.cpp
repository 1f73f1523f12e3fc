#include "runtime/backends/engine_overlay.h"

#include <cstring>
#include <mutex>

#include "core/copy.h"
#include "ops/nn/images.h"
#include "ops/nn/weights.h"
#include "ops/tensor/reorder.h"
#include "runtime/backends/layers.h"
#include "runtime/backends/registry.h"

namespace litevm::backends {
namespace {

using Kind = LayerSpec::Kind;

// A dense float32 tensor that may be an engine's input, so that one layer can feed the next.
Tensor empty_with_slack(const Context& context, IntSpan shape, MemoryFormat format) {
  const Dims strides = strides_for(shape, format);
  const size_t bytes = storage_bytes(DType::Float32, shape, strides);
  Ref<Storage> storage = context.allocate(uint64_t{bytes} + LayerCall::kSlack);
  std::memset(storage->data() + bytes, 0, LayerCall::kSlack);
  return TensorImpl::make(std::move(storage), DType::Float32, shape, strides);
}

Tensor with_slack(const Context& context, const Tensor& tensor, MemoryFormat format) {
  const auto end = static_cast<size_t>(tensor.offset() + tensor.numel()) * sizeof(float);
  if (tensor.is_contiguous(format) && storage_of(tensor).size() >= end + LayerCall::kSlack)
    return tensor;
  Tensor copy = empty_with_slack(context, tensor.shape(), format);
  copy_into(context, copy, tensor);
  return copy;
}

// A copy, in the order that Engine::prepare gives.
Tensor weight_for_engine(const Context& context, const Layer& layer) {
  if (layer.spec.kind == Kind::Linear)
    return clone(context, layer.weight, MemoryFormat::Contiguous);
  if (layer.spec.kind == Kind::Convolution)
    return clone(context, permute(layer.weight, {0, 2, 3, 1}), MemoryFormat::Contiguous);
  const IntSpan shape = layer.weight.shape();
  const Tensor by_group =
      nn::reshaped(context, layer.weight,
                   {layer.spec.groups, shape[0] / layer.spec.groups, shape[1], shape[2], shape[3]});
  return clone(context, permute(by_group, {0, 2, 3, 4, 1}), MemoryFormat::Contiguous);
}

void fold(const ChannelAffine& affine, const Tensor& weight, const Tensor& bias) {
  const auto depth = static_cast<size_t>(weight.numel() / bias.numel());
  for (size_t channel = 0; channel < affine.scale.size(); ++channel) {
    for (float& each : std::span(weight.data<float>() + channel * depth, depth))
      each = static_cast<float>(each * affine.scale[channel]);
    float& shift = bias.data<float>()[channel];
    shift = static_cast<float>(shift * affine.scale[channel] + affine.shift[channel]);
  }
}

// Less than 1 if the input is too small.
int64_t output_size(const LayerSpec& spec, size_t axis, int64_t input) {
  if (spec.kind == Kind::GlobalAveragePool) return 1;
  const int64_t extent = (spec.window[axis] - 1) * spec.dilation[axis] + 1;
  if (spec.kind == Kind::TransposedConvolution) {
    return checked_add(checked_mul(input - 1, spec.stride[axis]),
                       extent + spec.output_padding[axis] - 2 * spec.padding[axis]);
  }
  const int64_t room = input + 2 * spec.padding[axis] - extent;
  return room < 0 ? 0 : room / spec.stride[axis] + 1;
}

class EngineLayer final : public PreparedOp {
 public:
  EngineLayer(std::string backend, std::shared_ptr<Engine> engine, Layer layer,
              std::optional<ChannelAffine> affine)
      : backend_(std::move(backend)),
        engine_(std::move(engine)),
        layer_(std::move(layer)),
        affine_(std::move(affine)) {}

  std::optional<size_t> result_rank() const override {
    switch (layer_.input) {
      case Layer::Input::Images: return 4;
      case Layer::Input::Lines: return 3;
      case Layer::Input::Matrix: return 2;
      default: return std::nullopt;
    }
  }

  Tensor run(Context& context, const Tensor& input, const Tensor*) const override {
    if (input.dtype() != DType::Float32 || input.rank() == 0 || input.numel() == 0 ||
        input.rank() != result_rank().value_or(input.rank()) ||
        TensorImpl::of(input).nested_lengths != nullptr)
      return {};
    if (layer_.input == Layer::Input::Images) return on_images(context, input, Layout::Free);
    if (layer_.input != Layer::Input::Lines) return on_rows(context, input);
    const Tensor result =
        on_images(context, nn::add_height(contiguous(context, input)), Layout::Exact);
    return result.defined() ? nn::drop_height(result) : result;
  }

 private:
  struct Kernel {
    int64_t channels = 0;
    std::unique_ptr<LayerKernel> code;
  };

  Tensor on_rows(const Context& context, const Tensor& input) const {
    Dims shape = input.shape();
    if (shape.back() != layer_.spec.input_channels) return {};
    shape.back() = layer_.spec.output_channels;
    const Tensor rows = with_slack(context, input, MemoryFormat::Contiguous);
    Tensor result = empty_with_slack(context, shape, MemoryFormat::Contiguous);
    const int64_t count = input.numel() / layer_.spec.input_channels;
    compute(context, layer_.spec.input_channels, {rows.data<float>(), result.data<float>(), count});
    context.count_multiply_adds(checked_mul(count, layer_.weight.numel()));
    return result;
  }

  Tensor on_images(Context& context, const Tensor& input, Layout layout) const {
    const LayerSpec& spec = layer_.spec;
    const int64_t channels = input.size(1);
    const bool pools = !layer_.weight.defined();
    const Dims shape{input.size(0), pools ? channels : spec.output_channels,
                     output_size(spec, 0, input.size(2)), output_size(spec, 1, input.size(3))};
    if ((!pools && channels != spec.input_channels) || shape[2] < 1 || shape[3] < 1) return {};
    if (spec.kind == Kind::TransposedConvolution &&
        (shape[2] < spec.stride[0] || shape[3] < spec.stride[1]))
      return {};

    const Tensor images = with_slack(context, input, MemoryFormat::ChannelsLast);
    const Tensor result = empty_with_slack(context, shape, MemoryFormat::ChannelsLast);
    compute(context, channels,
            {images.data<float>(), result.data<float>(), shape[0], input.size(2), input.size(3)});
    if (!pools) {
      const Tensor& visited = spec.kind == Kind::Convolution ? result : input;
      context.count_multiply_adds(
          checked_mul(visited.numel() / visited.size(1), layer_.weight.numel()));
    }
    const MemoryFormat format = layer_.convolution
                                    ? nn::result_format(*layer_.convolution, input, shape)
                                    : apparent_format(input);
    appear_as(result, format);
    return nn::deliver(context, result, DType::Float32, format, layout);
  }

  void compute(const Context& context, int64_t channels, LayerCall call) const {
    context.check_deadline();
    call.threads = context.thread_count();
    try {
      Kernel kernel = take_kernel(context, channels);
      kernel.code->run(call);
      const std::lock_guard lock(mutex_);
      idle_.push_back(std::move(kernel));
    } catch (const Error&) {
      throw;
    } catch (const std::bad_alloc&) {
      throw;
    } catch (const std::exception& error) {
      fail(ErrorKind::Operator, "the backend '{}' failed: {}", backend_, error.what());
    }
  }

  Kernel take_kernel(const Context& context, int64_t channels) const {
    for (const std::lock_guard lock(mutex_); !idle_.empty(); idle_.pop_back()) {
      if (idle_.back().channels != channels) continue;
      Kernel kernel = std::move(idle_.back());
      idle_.pop_back();
      return kernel;
    }
    Kernel kernel{channels, make_kernel(context, channels)};
    LITEVM_CHECK(kernel.code != nullptr, "the backend '{}' made no kernel", backend_);
    return kernel;
  }

  std::unique_ptr<LayerKernel> make_kernel(const Context& context, int64_t channels) const {
    LayerSpec spec = layer_.spec;
    if (!layer_.weight.defined()) {
      spec.input_channels = spec.output_channels = channels;
      return engine_->prepare(spec, nullptr, nullptr);
    }
    const Tensor weight = weight_for_engine(context, layer_);
    const Tensor bias = context.empty({spec.output_channels}, DType::Float32);
    layer_.bias ? copy_into(context, bias, *layer_.bias) : fill(context, bias, 0);
    if (affine_) fold(*affine_, weight, bias);
    return engine_->prepare(spec, weight.data<float>(), bias.data<float>());
  }

  std::string backend_;
  std::shared_ptr<Engine> engine_;
  Layer layer_;
  std::optional<ChannelAffine> affine_;
  mutable std::mutex mutex_;
  mutable std::vector<Kernel> idle_;
};

}  // namespace

EngineOverlay::EngineOverlay(const std::string& backend)
    : backend_(backend), engine_(find_engine(backend)) {
  LITEVM_CHECK_AS(Load, backend != kAuto, "the backend 'auto' is only for choose_backend");
  LITEVM_CHECK_AS(Load, engine_ != nullptr, "{}", describe_absence(backend));
  LITEVM_CHECK_AS(Load, engine_->supports_this_cpu(), "{}", describe_unsupported_cpu(backend));
}

bool EngineOverlay::covers(std::string_view name) const {
  return may_be_layer(name);
}

std::unique_ptr<PreparedOp> EngineOverlay::prepare(std::string_view name, Context& context,
                                                   KnownArguments arguments,
                                                   const Epilogue& epilogue) const {
  std::optional<Layer> layer = read_layer(name, context, arguments);
  if (!layer) return nullptr;
  const std::optional<Epilogue> whole = nn::after_clamp(layer->clamp, epilogue);
  if (!whole || whole->curve || whole->adds_residual) return nullptr;
  // An affine part runs along dimension 1, which only for a convolution is always its outputs.
  if (whole->affine &&
      !(layer->convolution && nn::fits_channels(*whole, layer->spec.output_channels)))
    return nullptr;
  const Clamp clamp = whole->clamp.value_or(Clamp());
  layer->spec.low = clamp.low;
  layer->spec.high = clamp.high;
  if (!(clamp.low < clamp.high) || !engine_->takes(layer->spec)) return nullptr;
  return std::make_unique<EngineLayer>(backend_, engine_, std::move(*layer), whole->affine);
}

}  // namespace litevm::backends
