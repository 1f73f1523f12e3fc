// Convolutions whose weights are constant: packed once, with what follows them folded in.

#include "core/copy.h"
#include "ops/kernels/stream.h"
#include "ops/nn/convolution_parts.h"
#include "ops/nn/images.h"
#include "ops/nn/weights.h"

namespace litevm::nn {
namespace {

using kernels::kMaxStreamLayers;

struct Layer {
  Layer(const Convolution& settings, const Epilogue& epilogue)
      : convolution(settings),
        weights(settings.weight, settings.bias, settings.groups, Lifetime::Program,
                epilogue.affine),
        output(output_of(epilogue)),
        adds_residual(epilogue.adds_residual) {}

  Convolution convolution;
  Weights weights;
  kernels::Output output;
  bool adds_residual;
};

// One 2-D convolution, or several that are streamed. Those decline unless the images are so large
// that streaming pays, and the layers then run one by one.
class PreparedConvolution final : public PreparedOp {
 public:
  using Layers = std::vector<std::shared_ptr<const Layer>>;

  PreparedConvolution(Layers layers, Layout layout) : layers_(std::move(layers)), layout_(layout) {}
  PreparedConvolution(const Convolution& convolution, const Epilogue& epilogue, Layout layout)
      : PreparedConvolution({std::make_shared<const Layer>(convolution, epilogue)}, layout) {}

  std::optional<size_t> result_rank() const override { return 4; }

  Tensor run(Context& context, const Tensor& input, const Tensor* residual) const override {
    if (input.numel() == 0) return {};
    std::array<kernels::StreamLayer, kMaxStreamLayers> steps;
    Dims shape = input.shape();
    MemoryFormat format = MemoryFormat::Contiguous;
    for (size_t i = 0; i < layers_.size(); ++i) {
      const Convolution& convolution = layers_[i]->convolution;
      if (misfit(convolution, shape, input.dtype())) return {};
      const Dims next = result_shape(convolution, shape);
      steps[i] = {.windows = windows_of(convolution, shape, next), .output = layers_[i]->output};
      format = image_format(convolution, i == 0 ? apparent_format(input) : format, next);
      shape = next;
      if (i + 1 < layers_.size()) count_elements(shape);
      if (i > 0 && !kernels::is_worth_streaming(context, filter_shape(i - 1), steps[i - 1].windows,
                                                filter_shape(i), steps[i].windows))
        return {};
    }

    kernels::Output& output = steps[layers_.size() - 1].output;
    Tensor addend;
    if (residual != nullptr) {
      if (!fits_as_residual(*residual, shape, strides_for(shape, format))) return {};
      addend = channels_last(context, *residual, DType::Float32);
      output.residual = addend.data<float>();
    }
    const Tensor result = empty_channels_last(context, shape, DType::Float32, format);
    output.data = result.data<float>();
    const FloatImages source(context, input,
                             kernels::is_shallow(filter_shape(0), steps[0].windows));
    compute(context, std::span(steps).first(layers_.size()), source.images);
    return deliver(context, result, DType::Float32, format, layout_);
  }

  std::unique_ptr<PreparedOp> followed_by(const PreparedOp& next) const override {
    const auto* const other = dynamic_cast<const PreparedConvolution*>(&next);
    if (other == nullptr || layers_.size() + other->layers_.size() > kMaxStreamLayers)
      return nullptr;
    const kernels::FilterShape& first = layers_.back()->weights.shape();
    const kernels::FilterShape& second = other->filter_shape(0);
    // Elsewhere there is arithmetic enough to hide the traffic. One channel has no clear format.
    const bool is_light =
        first.groups > 1 || second.groups > 1 || kernels::is_shallow(first, kernels::Windows());
    if (!is_light || layers_.back()->adds_residual || first.output_channels() == 1 ||
        !kernels::can_stream(first) || !kernels::can_stream(second))
      return nullptr;
    Layers layers = layers_;
    layers.insert(layers.end(), other->layers_.begin(), other->layers_.end());
    return std::make_unique<PreparedConvolution>(std::move(layers), other->layout_);
  }

 private:
  const kernels::FilterShape& filter_shape(size_t index) const {
    return layers_[index]->weights.shape();
  }

  void compute(const Context& context, std::span<kernels::StreamLayer> steps,
               kernels::Images input) const {
    if (steps.size() == 1)
      return layers_[0]->weights.apply(context, steps[0].windows, input, steps[0].output);
    for (size_t i = 0; i < steps.size(); ++i) {
      steps[i].filter = &layers_[i]->weights.packed(context, steps[i].windows);
      context.count_multiply_adds(
          checked_mul(filter_shape(i).weight_count(), steps[i].windows.output_pixels()));
    }
    kernels::convolve_stream(context, steps, input);
  }

  Layers layers_;
  Layout layout_;
};

class PreparedLineConvolution final : public PreparedOp {
 public:
  PreparedLineConvolution(const Convolution& convolution, const Epilogue& epilogue)
      : rows_(over_rows(convolution), epilogue, Layout::Exact) {}

  std::optional<size_t> result_rank() const override { return 3; }

  Tensor run(Context& context, const Tensor& input, const Tensor* residual) const override {
    if (input.rank() != 3 || (residual != nullptr && residual->rank() != 3)) return {};
    const Tensor addend = residual != nullptr ? add_height(*residual) : Tensor();
    const Tensor result = rows_.run(context, add_height(contiguous(context, input)),
                                    residual != nullptr ? &addend : nullptr);
    return result.defined() ? drop_height(result) : result;
  }

 private:
  PreparedConvolution rows_;
};

class PreparedVolumeConvolution final : public PreparedOp {
 public:
  // The weight is contiguous, so reshaping it needs no memory.
  PreparedVolumeConvolution(const Convolution& convolution, const Epilogue& epilogue)
      : convolution_(convolution),
        slices_(over_slices(Context(), convolution), epilogue, Layout::Exact) {}

  std::optional<size_t> result_rank() const override { return 5; }

  Tensor run(Context& context, const Tensor& input, const Tensor*) const override {
    if (input.numel() == 0 || misfit(convolution_, input.shape(), input.dtype())) return {};
    return convolve_volumes(context, convolution_, input, [&](const Tensor& slices) {
      return slices_.run(context, slices, nullptr);
    });
  }

 private:
  Convolution convolution_;
  PreparedConvolution slices_;
};

}  // namespace

std::unique_ptr<PreparedOp> prepare_convolution(const Convolution& convolution,
                                                const Epilogue& epilogue, Layout layout) {
  const size_t spatial = convolution.stride.size();
  if (!are_plain_weights(convolution.weight, convolution.bias) ||
      !fits_channels(epilogue, convolution.weight.size(0)))
    return nullptr;
  if (spatial == 3) {
    if (epilogue.adds_residual || !convolution.weight.is_contiguous()) return nullptr;
    return std::make_unique<PreparedVolumeConvolution>(convolution, epilogue);
  }
  if (spatial == 1) return std::make_unique<PreparedLineConvolution>(convolution, epilogue);
  return std::make_unique<PreparedConvolution>(convolution, epilogue, layout);
}

}  // namespace litevm::nn
