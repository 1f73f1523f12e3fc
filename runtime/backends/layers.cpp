#include "runtime/backends/layers.h"

#include <algorithm>

#include "ops/nn/convolution_parts.h"
#include "ops/nn/images.h"
#include "ops/nn/known.h"
#include "ops/nn/transposed_convolution.h"
#include "ops/nn/weights.h"
#include "ops/tensor/reorder.h"

namespace litevm::backends {
namespace {

using Bias = std::optional<Tensor>;
using Kind = LayerSpec::Kind;
using MaybeLayer = std::optional<Layer>;
using Rules = nn::Convolution::Backend;

// An operator's arguments, or the items of a packed layer's state.
struct Given {
  template <class T>
  T at(size_t index) const {
    LITEVM_CHECK(index < values.size(), "expected more than {} values", values.size());
    return nn::known<T>(context, values, index);
  }
  Dims dims(size_t index) const { return at<Dims>(index); }

  Context& context;
  KnownArguments values;
};

LayerSpec::Pair pair_of(IntSpan values) {
  return {values[0], values[1]};
}

MaybeLayer convolution(nn::Convolution settings) {
  const size_t spatial = settings.stride.size();
  if (spatial > 2 || !nn::are_plain_weights(settings.weight, settings.bias)) return {};
  if (spatial == 1) settings = nn::over_rows(settings);
  const Tensor& weight = settings.weight;
  return Layer{.spec = {.kind = Kind::Convolution,
                        .input_channels = weight.size(1) * settings.groups,
                        .output_channels = weight.size(0),
                        .groups = settings.groups,
                        .window = pair_of(weight.shape().subspan(2)),
                        .stride = pair_of(settings.stride),
                        .dilation = pair_of(settings.dilation),
                        .padding = pair_of(settings.padding)},
               .input = spatial == 1 ? Layer::Input::Lines : Layer::Input::Images,
               .convolution = settings,
               .weight = weight,
               .bias = settings.bias};
}

MaybeLayer transposed(const nn::TransposedConvolution& settings) {
  MaybeLayer layer =
      settings.output_padding.size() == 2 ? convolution(settings.adjoint) : MaybeLayer();
  if (!layer) return {};
  layer->spec.kind = Kind::TransposedConvolution;
  std::swap(layer->spec.input_channels, layer->spec.output_channels);
  layer->spec.output_padding = pair_of(settings.output_padding);
  layer->bias = settings.bias;
  return layer;
}

MaybeLayer linear(const Tensor& weight, const Bias& bias, Layer::Input input = Layer::Input::Rows) {
  if (weight.rank() != 2 || !nn::are_plain_weights(weight, bias)) return {};
  return Layer{.spec = {.input_channels = weight.size(1), .output_channels = weight.size(0)},
               .input = input,
               .weight = weight,
               .bias = bias};
}

template <size_t Spatial>
MaybeLayer read_conv(const Given& given) {
  const auto weight = given.at<Tensor>(1);
  if (weight.rank() != Spatial + 2) return {};
  return convolution({weight, given.at<Bias>(2), given.dims(3), given.dims(4), given.dims(5),
                      given.at<int64_t>(6)});
}

MaybeLayer read_conv_transpose2d(const Given& given) {
  const nn::Convolution adjoint(given.at<Tensor>(1), {}, given.dims(3), given.dims(4),
                                given.dims(7), given.at<int64_t>(6));
  return transposed({adjoint, given.at<Bias>(2), given.dims(5)});
}

MaybeLayer read_convolution(const Given& given) {
  const bool is_transposed = given.at<bool>(6);
  const Bias bias = given.at<Bias>(2);
  const nn::Convolution settings(given.at<Tensor>(1), is_transposed ? Bias() : bias, given.dims(3),
                                 given.dims(4), given.dims(5), given.at<int64_t>(8));
  if (is_transposed) return transposed({settings, bias, given.dims(7)});
  nn::per_dimension("output_padding", given.dims(7), settings.stride.size(), 0);
  return convolution(settings);
}

MaybeLayer read_linear(const Given& given) {
  return linear(given.at<Tensor>(1), given.at<Bias>(2));
}

template <Layer::Input Input>
MaybeLayer read_product(const Given& given) {
  const auto matrix = given.at<Tensor>(1);
  return matrix.rank() == 2 ? linear(permute(matrix, {1, 0}), {}, Input) : MaybeLayer();
}

MaybeLayer packed_linear(const Given& state) {
  return linear(state.at<Tensor>(0), state.at<Bias>(1));
}

MaybeLayer packed_convolution(const Given& state) {
  return convolution({state.at<Tensor>(0), state.at<Bias>(1), state.dims(2), state.dims(3),
                      state.dims(4), state.at<int64_t>(5), Rules::Xnnpack});
}

MaybeLayer packed_transposed(const Given& state) {
  const nn::Convolution adjoint(state.at<Tensor>(0), {}, state.dims(2), state.dims(3),
                                state.dims(5), state.at<int64_t>(6), Rules::Xnnpack);
  return transposed({adjoint, state.at<Bias>(1), state.dims(4)});
}

// The state of a layer from optimize_for_mobile ends with its bounds. Each kind's has its own size.
template <auto Read, size_t Size>
MaybeLayer read_packed(const Given& given) {
  const Object& object = given.values[1]->as_object();
  if (!object.saved_state || object.saved_state->as_tuple().size() != Size ||
      !object.class_name.starts_with("__torch__.torch.classes.xnnpack."))
    return {};
  std::array<const Value*, Size> items{};
  for (size_t i = 0; i < Size; ++i) items[i] = &object.saved_state->as_tuple()[i];
  MaybeLayer layer = Read(Given{given.context, items});
  const auto bound = [&](size_t index, float absent) {
    return items[index]->is_none() ? absent : Scalar::from(*items[index]).template to<float>();
  };
  if (layer) layer->clamp = {bound(Size - 2, Clamp().low), bound(Size - 1, Clamp().high)};
  return layer;
}

MaybeLayer pooling(Kind kind, const Given& given, IntSpan dilation) {
  const Dims window = nn::per_dimension("kernel_size", given.dims(1), 2, 1);
  const Dims stride = given.dims(2).empty() ? window : given.dims(2);
  const Dims padding = nn::per_dimension("padding", given.dims(3), 2, 0);
  if (padding[0] > window[0] / 2 || padding[1] > window[1] / 2) return {};
  return Layer{.spec = {.kind = kind,
                        .window = pair_of(window),
                        .stride = pair_of(nn::per_dimension("stride", stride, 2, 1)),
                        .dilation = pair_of(nn::per_dimension("dilation", dilation, 2, 1)),
                        .padding = pair_of(padding)}};
}

MaybeLayer read_max_pool(const Given& given) {
  const bool rounds_up = given.at<bool>(5);
  return rounds_up ? MaybeLayer() : pooling(Kind::MaxPool, given, given.dims(4));
}

MaybeLayer read_average_pool(const Given& given) {
  const bool rounds_up = given.at<bool>(4);
  const bool has_divisor = !given.values[6]->is_none();
  if (rounds_up || has_divisor) return {};
  const MaybeLayer layer = pooling(Kind::AveragePool, given, {1});
  const bool counts_padding =
      layer && given.at<bool>(5) && layer->spec.padding != LayerSpec::Pair{};
  return counts_padding ? MaybeLayer() : layer;
}

MaybeLayer read_adaptive_pool(const Given& given) {
  if (given.dims(1) != Dims{1, 1}) return {};
  return Layer{.spec = {.kind = Kind::GlobalAveragePool}};
}

using Reader = std::pair<std::string_view, MaybeLayer (*)(const Given&)>;

constexpr Reader kReaders[] = {
    {"aten::conv1d", read_conv<1>},
    {"aten::conv2d", read_conv<2>},
    {"aten::conv_transpose2d.input", read_conv_transpose2d},
    {"aten::convolution", read_convolution},
    {"aten::_convolution", read_convolution},
    {"aten::_convolution.deprecated", read_convolution},
    {"aten::linear", read_linear},
    {"aten::matmul", read_product<Layer::Input::Rows>},
    {"aten::mm", read_product<Layer::Input::Matrix>},
    {"prepacked::linear_clamp_run", read_packed<packed_linear, 4>},
    {"prepacked::conv2d_clamp_run", read_packed<packed_convolution, 8>},
    {"prepacked::conv2d_transpose_clamp_run", read_packed<packed_transposed, 9>},
    {"aten::max_pool2d", read_max_pool},
    {"aten::avg_pool2d", read_average_pool},
    {"aten::adaptive_avg_pool2d", read_adaptive_pool},
};

const Reader* find_reader(std::string_view name) {
  const Reader* const found = std::ranges::find(kReaders, name, &Reader::first);
  return found == std::end(kReaders) ? nullptr : found;
}

}  // namespace

bool may_be_layer(std::string_view name) {
  return find_reader(name) != nullptr;
}

std::optional<Layer> read_layer(std::string_view name, Context& context, KnownArguments arguments) {
  return find_reader(name)->second({context, arguments});
}

}  // namespace litevm::backends
