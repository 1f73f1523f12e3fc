// A pointwise convolution gives what each input position contributes through each tap, and those
// contributions are then added into place. Both steps work on channels-last memory.

#include "ops/nn/transposed_convolution.h"

#include <mutex>

#include "core/copy.h"
#include "core/dtypes.h"
#include "core/prepared_op.h"
#include "core/wrapping.h"
#include "ops/kernels/accumulate.h"
#include "ops/kernels/parallel.h"
#include "ops/nn/images.h"
#include "ops/nn/known.h"
#include "ops/nn/plain.h"
#include "ops/nn/volumes.h"
#include "ops/nn/weights.h"

namespace litevm::nn {
namespace {

using kernels::Axis;
using kernels::Range;

// How a convolution meets one input.
struct Geometry {
  // Throws if they do not fit.
  Geometry(const TransposedConvolution& convolution, const Tensor& input) {
    const Convolution& adjoint = convolution.adjoint;
    const Tensor& weight = adjoint.weight;
    LITEVM_CHECK(input.rank() == weight.rank() && input.size(1) == weight.size(0),
                 "transposed weight {} needs a {}-D input with {} channels, got {}", weight.shape(),
                 weight.rank(), weight.size(0), input.shape());
    LITEVM_CHECK(input.dtype() == weight.dtype(), "expected a {} input to match the weight, got {}",
                 weight.dtype(), input.dtype());
    LITEVM_CHECK(input.numel() > 0 || input.size(0) == 0,
                 "only the batch may be empty, got input {}", input.shape());
    shape = {input.size(0), convolution.channels};
    const size_t spatial = adjoint.stride.size();
    for (size_t i = 0; i < spatial; ++i) {
      const int64_t span =
          checked_add(checked_mul(input.size(2 + i) - 1, adjoint.stride[i]), adjoint.extent[i]);
      shape.push_back(checked_add(span, convolution.output_padding[i] - 2 * adjoint.padding[i]));
      LITEVM_CHECK(shape.back() > 0, "padding {} leaves no output for input {} and weight {}",
                   adjoint.padding, input.shape(), weight.shape());
      volume[volume.size() - spatial + i] = {shape.back(),       input.size(2 + i),
                                             weight.size(2 + i), adjoint.stride[i],
                                             adjoint.padding[i], adjoint.dilation[i]};
    }
    // oneDNN, which alone keeps volumes channels-last, cannot pad by a whole stride.
    const bool pads_little = std::equal(adjoint.stride.begin(), adjoint.stride.end(),
                                        convolution.output_padding.begin(), std::greater());
    if (spatial < 3 || pads_little) format = result_format(adjoint, input, shape);
  }

  // Of the result.
  Dims shape;
  MemoryFormat format = MemoryFormat::Contiguous;
  // The adjoint's windows: an axis's `input` is the size of our result, and its `output` our
  // input's.
  Volume volume;
};

// The pointwise convolution's weight, whose outputs are ordered by group, tap and channel.
Tensor pointwise_weight(const Context& context, const Convolution& adjoint, DType dtype,
                        Lifetime lifetime) {
  const Tensor weight = contiguous(context, adjoint.weight, dtype);
  const int64_t inputs = weight.size(0) / adjoint.groups;
  const int64_t outputs = weight.size(1);
  const int64_t taps = count_elements(weight.shape().subspan(2));
  const Dims parts{adjoint.groups, taps, outputs, inputs};
  const Tensor ordered =
      TensorImpl::make(context.allocate(storage_bytes(dtype, parts, strides_for(parts)), lifetime),
                       dtype, parts, strides_for(parts));
  copy_into(
      context, ordered,
      weight.view_with(parts, {inputs * outputs * taps, 1, taps, outputs * taps}, weight.offset()));
  return reshaped(context, ordered, {adjoint.groups * taps * outputs, inputs, 1, 1});
}

// The input position from which `tap` reaches result position `at`, or -1.
int64_t origin_of(const Axis& axis, int64_t at, int64_t tap) {
  const int64_t distance = at - axis.source(0, tap);
  const bool is_reached = distance >= 0 && distance % axis.stride == 0;
  return is_reached && distance / axis.stride < axis.output ? distance / axis.stride : -1;
}

// Adds the contributions, and the bias, into the result.
template <class T>
struct Assembly {
  void fill_row(int64_t row, T* to) const {
    const auto& [z, y, x] = volume;
    for (int64_t at = 0; at < x.input; ++at) std::copy_n(bias, channels, to + at * channels);
    const int64_t taps = z.kernel * y.kernel * x.kernel;
    for (int64_t kz = 0; kz < z.kernel; ++kz) {
      const int64_t depth = origin_of(z, row / y.input % z.input, kz);
      for (int64_t ky = 0; ky < y.kernel && depth >= 0; ++ky) {
        const int64_t height = origin_of(y, row % y.input, ky);
        if (height < 0) continue;
        const int64_t source = (row / y.input / z.input * z.output + depth) * y.output + height;
        add_row(parts + source * x.output * taps * channels, taps, (kz * y.kernel + ky) * x.kernel,
                to);
      }
    }
  }

  void add_row(const T* from, int64_t taps, int64_t first_tap, T* to) const {
    const Axis& x = volume[2];
    const int64_t members = channels / groups;
    for (int64_t i = 0; i < x.output; ++i, from += taps * channels) {
      const Range inside = x.taps(i);
      for (int64_t kx = inside.begin; kx < inside.end; ++kx) {
        T* pixel = to + x.source(i, kx) * channels;
        for (int64_t group = 0; group < groups; ++group) {
          kernels::accumulate<T>(pixel + group * members,
                                 from + (group * taps + first_tap + kx) * members, 1, members);
        }
      }
    }
  }

  const Volume& volume;
  int64_t groups;
  int64_t channels;
  const T* parts;
  const T* bias;
};

// `bias` has a value for each channel, and `parts` and `result` are channels-last.
template <class Element>
void assemble(const Context& context, const Volume& volume, int64_t groups, const Tensor& parts,
              const Tensor& bias, const Clamp& clamp, const Tensor& result) {
  using T = Wrapping<Element>;
  const Assembly<T> assembly{volume, groups, result.size(1),
                             static_cast<const T*>(parts.raw_data()),
                             static_cast<const T*>(bias.raw_data())};
  const int64_t length = volume[2].input * assembly.channels;
  kernels::parallel_rows(context, result.numel() / length, length, [&](Range rows) {
    for (int64_t row = rows.begin; row < rows.end; ++row) {
      context.check_deadline();
      T* to = static_cast<T*>(result.raw_data()) + row * length;
      assembly.fill_row(row, to);
      if constexpr (std::is_same_v<T, float>) {
        if (clamp.low == Clamp().low && clamp.high == Clamp().high) continue;
        for (float& x : std::span(to, length)) x = std::min(std::max(x, clamp.low), clamp.high);
      }
    }
  });
}

// The weights, in the form and the dtype in which they are used.
class Filter {
 public:
  Filter(const Context& context, const TransposedConvolution& convolution, Lifetime lifetime,
         const std::optional<ChannelAffine>& affine = {})
      : dtype_(working_dtype(convolution.adjoint.weight.dtype())),
        pointwise_(pointwise_weight(context, convolution.adjoint, dtype_, lifetime)),
        bias_(TensorImpl::make(
            context.allocate(storage_bytes(dtype_, {convolution.channels}, {1}), lifetime), dtype_,
            {convolution.channels}, {1})) {
    convolution.bias ? copy_into(context, bias_, *convolution.bias) : fill(context, bias_, 0);
    if (dtype_ != DType::Float32) return;
    if (affine) fold(*affine, convolution.adjoint.groups);
    packed_.emplace(pointwise_, std::nullopt, convolution.adjoint.groups, lifetime);
  }

  // `input` has elements.
  Tensor apply(Context& context, const Convolution& adjoint, const Geometry& geometry,
               const Tensor& input, const Clamp& clamp, Layout layout) const {
    const Dims& shape = geometry.shape;
    const MemoryFormat format = geometry.format;
    // Lines and volumes are assembled as images.
    const MemoryFormat apparent =
        format == MemoryFormat::Contiguous ? format : MemoryFormat::ChannelsLast;
    const int64_t rows = checked_mul(geometry.volume[0].input, geometry.volume[1].input);
    const Tensor images =
        empty_channels_last(context, {shape[0], shape[1], rows, shape.back()}, dtype_, apparent);
    const Tensor parts = contributions(context, input);
    dispatch(Elements<float, double, int64_t>(), dtype_, [&]<class T>() {
      assemble<T>(context, geometry.volume, adjoint.groups, parts, bias_, clamp, images);
    });
    if (input.rank() == 4) return deliver(context, images, input.dtype(), apparent, layout);
    return deliver(context, images, input.dtype(), apparent, Layout::Exact)
        .view_with(shape, strides_for(shape, format), 0);
  }

 private:
  void fold(const ChannelAffine& affine, int64_t groups) {
    const int64_t members = bias_.numel() / groups;
    const int64_t per_group = pointwise_.size(0) / groups;
    const int64_t inputs = pointwise_.size(1);
    for (int64_t row = 0; row < pointwise_.size(0); ++row) {
      const double scale = affine.scale[row / per_group * members + row % members];
      for (float& x : std::span(pointwise_.data<float>() + row * inputs, inputs))
        x = static_cast<float>(x * scale);
    }
    auto* const bias = bias_.data<float>();
    for (int64_t c = 0; c < bias_.numel(); ++c)
      bias[c] = static_cast<float>(bias[c] * affine.scale[c] + affine.shift[c]);
  }

  Tensor contributions(const Context& context, const Tensor& input) const {
    const int64_t positions = count_elements(input.shape().subspan(2));
    const Tensor images =
        input.rank() == 4 ? input
                          : reshaped(context, input, {input.size(0), input.size(1), 1, positions});
    const Tensor pixels = channels_last(context, images, dtype_);
    const int64_t count = input.size(0) * positions;
    const kernels::Windows each{.x = {.input = count, .output = count}};
    Tensor parts =
        context.empty({1, pointwise_.size(0), 1, count}, dtype_, MemoryFormat::ChannelsLast);
    if (packed_) {
      packed_->apply(context, each, {pixels.data<float>()}, {parts.data<float>()});
    } else {
      plain_convolve(context, each, pixels, pointwise_, std::nullopt, parts);
    }
    return parts;
  }

  DType dtype_;
  Tensor pointwise_;
  Tensor bias_;
  std::optional<Weights> packed_;  // For float32.
};

class PreparedTransposedConvolution final : public PreparedOp {
 public:
  PreparedTransposedConvolution(TransposedConvolution convolution, Epilogue epilogue, Layout layout)
      : convolution_(std::move(convolution)), epilogue_(std::move(epilogue)), layout_(layout) {}

  std::optional<size_t> result_rank() const override { return convolution_.adjoint.weight.rank(); }

  Tensor run(Context& context, const Tensor& input, const Tensor*) const override {
    const auto geometry =
        unless_invalid([&] { return std::optional(Geometry(convolution_, input)); });
    if (!geometry || input.numel() == 0) return {};
    return filter(context).apply(context, convolution_.adjoint, *geometry, input,
                                 epilogue_.clamp.value_or(Clamp()), layout_);
  }

 private:
  const Filter& filter(const Context& context) const {
    const std::scoped_lock lock(mutex_);
    if (!filter_) filter_.emplace(context, convolution_, Lifetime::Program, epilogue_.affine);
    return *filter_;
  }

  TransposedConvolution convolution_;
  Epilogue epilogue_;
  Layout layout_;
  mutable std::mutex mutex_;
  mutable std::optional<Filter> filter_;
};

}  // namespace

TransposedConvolution::TransposedConvolution(Convolution forward, std::optional<Tensor> bias_tensor,
                                             IntSpan output_padding_sizes)
    : adjoint(std::move(forward)),
      bias(std::move(bias_tensor)),
      output_padding(
          per_dimension("output_padding", output_padding_sizes, adjoint.stride.size(), 0)),
      channels(checked_mul(adjoint.weight.size(1), adjoint.groups)) {
  const Tensor& weight = adjoint.weight;
  LITEVM_CHECK(channels > 0, "expected some output channels, got weight {}", weight.shape());
  for (size_t i = 0; i < output_padding.size(); ++i) {
    LITEVM_CHECK(output_padding[i] < std::max(adjoint.stride[i], adjoint.dilation[i]),
                 "output padding must be smaller than either stride {} or dilation {}, got {}",
                 adjoint.stride, adjoint.dilation, output_padding);
  }
  LITEVM_CHECK(!bias || (bias->shape() == IntSpan{channels} && bias->dtype() == weight.dtype()),
               "transposed weight {} needs a {} bias of shape [{}], got {} of shape {}",
               weight.shape(), weight.dtype(), channels, bias->dtype(), bias->shape());
}

Tensor convolve(Context& context, const TransposedConvolution& convolution, const Tensor& input,
                const Clamp& clamp) {
  const Geometry geometry(convolution, input);
  if (input.numel() == 0) return context.empty(geometry.shape, input.dtype());
  if (is_complex(input.dtype())) {
    return convolve_complex(
        context, input, convolution.adjoint.weight, convolution.bias,
        [&](const Tensor& x, const Tensor& weight, const std::optional<Tensor>& bias) {
          TransposedConvolution real = convolution;
          real.adjoint.weight = weight;
          real.bias = bias;
          return convolve(context, real, x);
        });
  }
  return Filter(context, convolution, Lifetime::Call)
      .apply(context, convolution.adjoint, geometry, input, clamp,
             is_relaid(input) ? Layout::Free : Layout::Exact);
}

std::unique_ptr<PreparedOp> prepare_convolution(const TransposedConvolution& convolution,
                                                const Epilogue& epilogue, Layout layout) {
  if (!are_plain_weights(convolution.adjoint.weight, std::nullopt) || epilogue.adds_residual ||
      epilogue.curve || !fits_channels(epilogue, convolution.channels))
    return nullptr;
  return std::make_unique<PreparedTransposedConvolution>(convolution, epilogue, layout);
}

}  // namespace litevm::nn
