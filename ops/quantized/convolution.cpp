#include "ops/quantized/convolution.h"

#include "core/copy.h"
#include "ops/quantized/levels.h"
#include "ops/quantized/packed_object.h"

namespace litevm::quantized {
namespace {

using Bias = std::optional<Tensor>;

// The four lists, in the order of a stored configuration.
constexpr std::array kLists{&ConvolutionSettings::stride, &ConvolutionSettings::padding,
                            &ConvolutionSettings::dilation, &ConvolutionSettings::output_padding};

// A configuration is the number of dimensions, the four lists, the groups and a word of flags.
ConvolutionSettings read_configuration(IntSpan values, size_t dimensions) {
  LITEVM_CHECK(values.size() == 4 * dimensions + 3 && std::cmp_equal(values[0], dimensions) &&
                   (values.back() & ~1) == 0,
               "{} is not the configuration of a {}-D convolution", values, dimensions);
  ConvolutionSettings settings{.groups = values[values.size() - 2],
                               .is_transposed = values.back() != 0};
  for (size_t i = 0; i < kLists.size(); ++i)
    settings.*kLists[i] = Dims(values.subspan(1 + i * dimensions, dimensions));
  return settings;
}

int64_t read_number(const Value& tensor) {
  return tensor.as_tensor().item<int64_t>();
}

Dims read_numbers(const Value& tensors) {
  Dims numbers;
  for (const Value& each : tensors.as_list()) numbers.push_back(read_number(each));
  return numbers;
}

Value item_or_none(const List& list, size_t index) {
  return index < list.size() ? list[index] : Value();
}

// A picture arrives as a few planes, which have a quicker way than a general copy.
Tensor interleaved(const Context& context, const Tensor& input, MemoryFormat format) {
  const int64_t channels = input.size(1);
  const bool has_bytes = input.dtype() == DType::QUInt8 || input.dtype() == DType::QInt8;
  if (channels > 4 || !has_bytes || !input.is_contiguous() || input.is_contiguous(format))
    return contiguous(context, input, format);
  Tensor result = empty_quantized(context, input.shape(), input.dtype(), qparams_of(input), format);
  kernels::interleave_bytes(context.simd(), bytes_of(input), input.size(0), channels,
                            count_elements(input.shape().subspan(2)), writable_bytes_of(result));
  return result;
}

}  // namespace

Value convolution_state(const Context& context, const Value& weight, const Value& bias,
                        const ConvolutionSettings& settings) {
  Dims values{std::ssize(settings.stride)};
  for (const auto list : kLists) {
    LITEVM_CHECK((settings.*list).size() == settings.stride.size(),
                 "expected {} values for each setting, got {}", settings.stride.size(),
                 settings.*list);
    values.append((settings.*list).begin(), (settings.*list).end());
  }
  values.push_back(settings.groups);
  values.push_back(settings.is_transposed ? 1 : 0);

  const Type maybe_tensor(TypeKind::Optional, {TypeKind::Tensor});
  if (!std::all_of(values.begin(), values.end(), std::in_range<int16_t, int64_t>)) {
    return Value::tuple(
        {3, detail::Boxing<Dims>::box(values), Value::list(maybe_tensor, {Value(), weight, bias})});
  }
  // The version that PyTorch itself writes.
  const Tensor configuration = context.empty({std::ssize(values)}, DType::Int16);
  std::copy(values.begin(), values.end(), configuration.data<int16_t>());
  return Value::tuple({"2", Value::list(TypeKind::Tensor, {configuration, weight}),
                       Value::list(maybe_tensor, {bias})});
}

std::shared_ptr<const NativeState> PackedConvolution::restore(Context& context, const Value& state,
                                                              size_t dimensions) {
  const bool is_first_version = state.as_tuple().size() != 3;
  const Tuple& items = items_of(state, is_first_version ? 6 : 3);
  ConvolutionSettings settings;
  Value weight;
  Value bias;
  if (is_first_version) {
    weight = items[0];
    bias = items[1];
    settings = {read_numbers(items[2]), read_numbers(items[3]), read_numbers(items[4]),
                Dims(dimensions, 0), read_number(items[5])};
  } else if (items[0].is_str() && items[0].as_str() == "2") {
    const Tensor configuration = item_or_none(items[1].as_list(), 0).as_tensor();
    LITEVM_CHECK(configuration.numel() <= 16, "a convolution has a configuration of shape {}",
                 configuration.shape());
    settings = read_configuration(configuration.to_vector<int64_t>(), dimensions);
    weight = item_or_none(items[1].as_list(), 1);
    bias = item_or_none(items[2].as_list(), 0);
  } else {
    LITEVM_CHECK(items[0].is_int() && items[0].as_int() == 3,
                 "cannot read version {} of a quantized convolution", items[0]);
    settings = read_configuration(unbox<Dims>(context, items[1]), dimensions);
    weight = item_or_none(items[2].as_list(), 1);
    bias = item_or_none(items[2].as_list(), 2);
  }
  return std::make_shared<const PackedConvolution>(context, unbox<Tensor>(context, weight),
                                                   unbox<Bias>(context, bias), std::move(settings));
}

PackedConvolution::PackedConvolution(const Context& context, const Tensor& weight, const Bias& bias,
                                     ConvolutionSettings settings)
    : settings_(std::move(settings)),
      layer_(context, weight, bias, settings_.groups, settings_.is_transposed) {
  for (const auto list : kLists) {
    const Dims& values = settings_.*list;
    LITEVM_CHECK(values.size() == weight.rank() - 2,
                 "weights of shape {} do not go with the setting {}", weight.shape(), values);
    const bool is_step =
        list == &ConvolutionSettings::stride || list == &ConvolutionSettings::dilation;
    for (const int64_t value : values) {
      LITEVM_CHECK((is_step ? 1 : 0) <= value && value <= INT32_MAX, "{} {} is out of range",
                   is_step ? "stride or dilation" : "padding", values);
    }
  }
}

MemoryFormat PackedConvolution::format() const {
  return settings_.stride.size() == 2 ? MemoryFormat::ChannelsLast : MemoryFormat::ChannelsLast3d;
}

std::tuple<Tensor, Bias> PackedConvolution::unpack(const Context& context) const {
  return {clone(context, layer_.weight(), format()), clone(context, layer_.bias())};
}

kernels::Axis PackedConvolution::axis_for(size_t dimension, int64_t input) const {
  kernels::Axis axis{.input = input,
                     .kernel = layer_.weight().size(2 + dimension),
                     .stride = settings_.stride[dimension],
                     .padding = settings_.padding[dimension],
                     .dilation = settings_.dilation[dimension]};
  const int64_t extent = checked_add(checked_mul(axis.kernel - 1, axis.dilation), 1);
  if (settings_.is_transposed) {
    const int64_t reach = checked_add(checked_mul(input - 1, axis.stride), extent);
    axis.output = checked_add(reach, settings_.output_padding[dimension] - 2 * axis.padding);
  } else {
    const int64_t slack = checked_add(input, 2 * axis.padding) - extent;
    axis.output = slack < 0 ? 0 : slack / axis.stride + 1;
  }
  LITEVM_CHECK(input > 0 && axis.output > 0,
               "an input of size {} leaves no output for a window of size {} and padding {}", input,
               extent, axis.padding);
  return axis;
}

Tensor PackedConvolution::run(const Context& context, const Tensor& input, QParams output,
                              bool rectifies) const {
  const size_t dimensions = settings_.stride.size();
  LITEVM_CHECK(input.rank() == dimensions + 2 && input.size(1) == layer_.input_channels(),
               "expected an input of {} dimensions with {} channels, got shape {}", dimensions + 2,
               layer_.input_channels(), input.shape());
  LITEVM_CHECK(!rectifies || !settings_.is_transposed,
               "a transposed convolution cannot be fused with ReLU");
  Geometry geometry{.batch = input.size(0)};
  Dims shape{input.size(0), layer_.output_channels()};
  for (size_t i = 0; i < dimensions; ++i) {
    const kernels::Axis axis = axis_for(i, input.size(2 + i));
    geometry.axes[3 - dimensions + i] = axis;
    shape.push_back(axis.output);
  }
  Tensor result = empty_quantized(context, shape, input.dtype(), output, format());
  layer_.run(context, interleaved(context, input, format()), geometry, rectifies, result);
  return result;
}

std::optional<Value> PackedConvolution::call_method(Context& context, std::string_view name) const {
  using List = detail::Boxing<Dims>;
  if (name == "stride") return List::box(settings_.stride);
  if (name == "padding") return List::box(settings_.padding);
  if (name == "dilation") return List::box(settings_.dilation);
  if (name == "output_padding") return List::box(settings_.output_padding);
  if (name == "groups") return settings_.groups;
  if (name == "transpose") return settings_.is_transposed;
  const Value bias = clone(context, layer_.bias());
  if (name == "bias") return bias;
  const Value weight = clone(context, layer_.weight(), format());
  if (name == "weight") return weight;
  if (name == "unpack") return Value::tuple({weight, bias});
  if (name == "__getstate__") return convolution_state(context, weight, bias, settings_);
  return std::nullopt;
}

}  // namespace litevm::quantized
